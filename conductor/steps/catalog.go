package steps

import "unironic/conductor/plan"

// catalog has a row for each step: its code, its class and its traits. definition.go explains the last two.
var catalog = map[string]row{
	// The machine's identity and inventory
	plan.StepVerify:           {(*Run).verify, probing, failsQuickly},
	plan.StepCheckMachine:     {(*Run).checkMachine, onMachine, plain},
	plan.StepCheckAdoption:    {(*Run).checkAdoption, onMachine, plain},
	plan.StepReadFacts:        {(*Run).readFacts, probing, optional},
	plan.StepCreatePorts:      {(*Run).createPorts, probing, optional},
	plan.StepReadInventory:    {(*Run).readInventory, onMachine, plain},
	plan.StepCallAPI:          {(*Run).callAPI, onMachine, plain},
	plan.StepWaitForInventory: {(*Run).waitForInventory, onAgent, plain},

	// Power and POST
	plan.StepPowerOn:      {(*Run).powerOn, onMachine, plain},
	plan.StepPowerOff:     {(*Run).powerOff, onMachine, partOfReboot},
	plan.StepShutDown:     {(*Run).shutDown, onMachine, plain},
	plan.StepRestart:      {(*Run).restart, onMachine, plain},
	plan.StepSoftRestart:  {(*Run).softRestart, onMachine, plain},
	plan.StepStartMachine: {(*Run).startMachine, onMachine, partOfReboot},
	plan.StepStopInstance: {(*Run).shutDownInstance, onMachine, partOfReboot},
	plan.StepBeforePOST:   {(*Run).noteBeforePOST, onMachine, partOfReboot},
	plan.StepWaitForPOST:  {(*Run).waitForPOST, onMachine, plain},

	// Boots
	plan.StepBootAgent:       {(*Run).bootAgent, onMachine, plain},
	plan.StepCheckBoot:       {(*Run).checkBoot, onMachine, partOfReboot},
	plan.StepPrepareAgent:    {(*Run).prepareAgentBoot, downloads, plain},
	plan.StepPrepareInstance: {(*Run).prepareInstanceBoot, downloads, plain},
	plan.StepRetryBoot:       {(*Run).retryBoot, onMachine, plain},
	plan.StepEndBoot:         {(*Run).endBoot, onMachine, plain},
	plan.StepReleaseAgent:    {(*Run).releaseAgent, onMachine, plain},
	plan.StepDropIdleAgent:   {(*Run).dropIdleAgent, onMachine, plain},
	plan.StepRestoreInstance: {(*Run).restoreInstance, onMachine, plain},
	plan.StepInstanceIsUp:    {(*Run).instanceIsUp, onMachine, plain},

	// Virtual media and the boot override
	plan.StepEjectMedia:    {(*Run).ejectMedia, onMachine, partOfReboot},
	plan.StepInsertMedia:   {(*Run).insertMedia, onMachine, partOfReboot},
	plan.StepInsertDrive:   {(*Run).insertConfigDrive, onMachine, plain},
	plan.StepAttachMedia:   {(*Run).attachMedia, onMachine, plain},
	plan.StepSetBootDevice: {(*Run).setBootDevice, onMachine, rebootsIfPending | partOfReboot},
	plan.StepBootFromDisk:  {(*Run).bootFromDisk, onMachine, rebootsIfPending},
	plan.StepRearmOverride: {(*Run).rearmOverride, onMachine, optional | partOfReboot},
	plan.StepClearOverride: {(*Run).clearOverride, onMachine, optional},

	// The boot mode and secure boot
	plan.StepSetBootMode:    {(*Run).setBootMode, onMachine, rebootsIfPending},
	plan.StepMatchBootMode:  {(*Run).matchBootMode, onMachine, rebootsIfPending},
	plan.StepSecureBootOn:   {(*Run).enableSecureBoot, onMachine, rebootsIfPending},
	plan.StepSecureBootOff:  {(*Run).disableSecureBoot, onMachine, rebootsIfPending},
	plan.StepConfirmSetting: {(*Run).confirmBootSetting, onMachine, plain},
	plan.StepResetBootKeys:  {(*Run).resetSecureBootKeys, onMachine, plain},

	// Requested steps
	plan.StepCheckRequested:  {(*Run).checkRequested, onMachine, plain},
	plan.StepLoadRunbook:     {(*Run).loadRunbook, onMachine, plain},
	plan.StepTakeCleanSlot:   {(*Run).takeCleanSlot, waiting, plain},
	plan.StepExpandRequested: {(*Run).expandRequested, waiting, plain},
	plan.StepHold:            {(*Run).hold, onMachine, plain},
	plan.StepPause:           {(*Run).pause, waiting, plain},

	// Parents and children
	plan.StepExpandForChildren: {(*Run).expandForChildren, onMachine, plain},
	plan.StepRunOnChild:        {(*Run).runOnChild, waiting, plain},
	plan.StepCheckErrand:       {(*Run).checkErrand, onMachine, plain},

	// The agent and the disk image
	plan.StepWaitForAgent:      {(*Run).waitForAgent, onAgent, plain},
	plan.StepWaitForIdleAgent:  {(*Run).waitForAgent, forIdleAgent, optional},
	plan.StepCheckImage:        {(*Run).checkImage, downloads, plain},
	plan.StepServeImage:        {(*Run).serveImage, downloads, plain},
	plan.StepRunAgentStep:      {(*Run).runAgentStep, onAgent, plain},
	plan.StepInstallBootloader: {(*Run).installBootloader, onAgent, plain},
	plan.StepFinalizeRescue:    {(*Run).finalizeRescue, onAgent, plain},
	plan.StepShutDownAgent:     {(*Run).shutDownAgent, onMachine, plain},
	plan.StepCollectLogs:       {(*Run).collectLogs, forLogs, optional},

	// Changes: BIOS settings, firmware and RAID
	plan.StepStageBIOS:           {(*Run).stageBIOS, onMachine, rebootsIfPending},
	plan.StepConfirmBIOS:         {(*Run).confirmBIOS, inChange, plain},
	plan.StepResetBIOS:           {(*Run).resetBIOS, onMachine, rebootsIfPending},
	plan.StepConfirmReset:        {(*Run).confirmBIOSReset, inChange, plain},
	plan.StepFakeBIOS:            {(*Run).setFakeBIOS, onMachine, plain},
	plan.StepFetchFirmware:       {(*Run).fetchUncheckedFirmware, onMachine, plain},
	plan.StepUpdateFirmware:      {(*Run).updateFirmware, onMachine, plain},
	plan.StepPrepareRAID:         {(*Run).prepareRAID, onMachine, plain},
	plan.StepWaitForRAID:         {(*Run).waitForRAID, inChange, plain},
	plan.StepCreateVolumes:       {(*Run).createVolumes, onMachine, plain},
	plan.StepDeleteVolumes:       {(*Run).deleteVolumes, onMachine, plain},
	plan.StepFreeDrives:          {(*Run).freeDrives, onMachine, plain},
	plan.StepClearForeign:        {(*Run).clearForeign, onMachine, plain},
	plan.StepSetRAIDMode:         {(*Run).setRAIDMode, onMachine, plain},
	plan.StepFollowTask:          {(*Run).followTask, inChange, plain},
	plan.StepWaitForChangeInPOST: {(*Run).waitForPOST, inChange, plain},
	plan.StepConfirmChange:       {(*Run).confirmChange, inChange, plain},
	plan.StepEndChange:           {(*Run).endChange, onMachine, plain},

	// The BMC itself
	plan.StepRestartBMC:  {(*Run).restartBMC, onMachine, plain},
	plan.StepWaitForBMC:  {(*Run).waitForBMC, inChange, plain},
	plan.StepClearJobs:   {(*Run).clearJobs, onMachine, plain},
	plan.StepSetClock:    {(*Run).setClock, onMachine, plain},
	plan.StepVerifyClock: {(*Run).verifyClock, onMachine, plain},
	plan.StepSendRaw:     {(*Run).sendRaw, onMachine, plain},
}
