package model

// State is a provision state, in Ironic's words.
type State string

// NoState is the target of a node that is going nowhere.
const (
	NoState        State = ""
	Enroll         State = "enroll"
	Verifying      State = "verifying"
	Manageable     State = "manageable"
	Inspecting     State = "inspecting"
	InspectWait    State = "inspect wait"
	InspectFailed  State = "inspect failed"
	Cleaning       State = "cleaning"
	CleanWait      State = "clean wait"
	CleanHold      State = "clean hold"
	CleanFailed    State = "clean failed"
	Available      State = "available"
	Deploying      State = "deploying"
	DeployWait     State = "wait call-back"
	DeployHold     State = "deploy hold"
	DeployFailed   State = "deploy failed"
	Active         State = "active"
	Deleting       State = "deleting"
	Error          State = "error"
	Adopting       State = "adopting"
	AdoptFailed    State = "adopt failed"
	Rescuing       State = "rescuing"
	RescueWait     State = "rescue wait"
	RescueFailed   State = "rescue failed"
	Rescue         State = "rescue"
	Unrescuing     State = "unrescuing"
	UnrescueFailed State = "unrescue failed"
	Servicing      State = "servicing"
	ServiceWait    State = "service wait"
	ServiceHold    State = "service hold"
	ServiceFailed  State = "service failed"
)

// Power is a power state or a power target, in Ironic's words.
type Power string

// A node's power state and target are only ever PowerUnknown, PowerOn or PowerOff.
const (
	PowerUnknown Power = ""
	PowerOn      Power = "power on"
	PowerOff     Power = "power off"
	Reboot       Power = "rebooting"
	SoftPowerOff Power = "soft power off"
	SoftReboot   Power = "soft rebooting"
)

// Fault says why the service, not a person, put a node in maintenance.
type Fault string

// The faults that Ironic knows.
const (
	NoFault            Fault = ""
	PowerFailure       Fault = "power failure"
	CleanFailure       Fault = "clean failure"
	ServiceFailure     Fault = "service failure"
	RescueAbortFailure Fault = "rescue abort failure"
	// StaleRecord is our own: the database has gone back in time, and the machine may have moved on.
	StaleRecord Fault = "stale record"
)
