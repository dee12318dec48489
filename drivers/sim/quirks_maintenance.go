package sim

import "slices"

// BIOS settings, tasks, firmware updates and RAID.
const (
	BIOSNeedsApplyTime      Quirk = "bios-needs-apply-time"      // Dell: 400 without @Redfish.SettingsApplyTime
	BIOSRefusesApplyTime    Quirk = "bios-refuses-apply-time"    // Lenovo: lists no apply times, and 400 for one
	BIOSDiscardsValue       Quirk = "bios-discards-value"        // HPE, Lenovo: POST drops the first staged attribute by name
	NewTaskNotFound         Quirk = "new-task-404"               // Dell: a task is 404 for Lag
	TasksVanish             Quirk = "tasks-vanish"               // Dell, Lenovo: a task is 404 once it is over
	TaskCompletesWithErrors Quirk = "task-completes-with-errors" // Dell: Completed, but Critical and without effect
	BIOSUpdateAwaitsReboot  Quirk = "bios-update-awaits-reboot"  // the task is Running until the next POST
	RAIDAtReboot            Quirk = "raid-at-reboot"             // Dell: volumes change only OnReset
	BootModeAtReboot        Quirk = "boot-mode-at-reboot"        // the old mode shows until the next POST
	DellIdentity            Quirk = "dell"                       // says that it is an iDRAC 9
)

var maintenanceFamilies = [][]Quirk{
	{BIOSNeedsApplyTime, BIOSRefusesApplyTime},
	{BIOSDiscardsValue},
	{NewTaskNotFound},
	{TasksVanish},
	{TaskCompletesWithErrors},
	{BIOSUpdateAwaitsReboot},
	{RAIDAtReboot},
	{BootModeAtReboot},
	{DellIdentity},
}

// MaintenanceQuirks lists the quirks of BIOS settings, tasks, firmware and RAID. They combine with Quirks.
func MaintenanceQuirks() []Quirk { return slices.Concat(maintenanceFamilies...) }
