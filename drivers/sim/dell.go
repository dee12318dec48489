package sim

import (
	"net/http"
	"path"
	"slices"
)

const (
	jobsPath        = managerPath + "/Oem/Dell/Jobs"
	jobServicePath  = managerPath + "/Oem/Dell/DellJobService"
	cardServicePath = managerPath + "/Oem/Dell/DelliDRACCardService"
	lcServicePath   = managerPath + "/Oem/Dell/DellLCService"

	deleteJobsPath = jobServicePath + "/Actions/DellJobService.DeleteJobQueue"
	idracResetPath = cardServicePath + "/Actions/DelliDRACCardService.iDRACReset"
	lcStatusPath   = lcServicePath + "/Actions/DellLCService.GetRemoteServicesAPIStatus"
)

var idracResetTypes = []string{"Graceful", "Force"}

// dellState is what only Dell's own actions change.
type dellState struct {
	firstBoot      firstBoot
	importing      bool
	drives         []DriveState // parallel to the machine's drives
	controllerMode string
}

func (m *Machine) newDellState() dellState {
	state := dellState{
		firstBoot:      firstBoot{device: normalBoot, once: true},
		drives:         slices.Repeat([]DriveState{DriveReady}, len(m.drives)),
		controllerMode: raidMode,
	}
	if m.has(EnhancedHBA) {
		state.controllerMode = hbaMode
	}
	return state
}

func (m *Machine) isDell() bool {
	is := m.identity()
	return is.vendor == dell
}

func dellOem(properties object) object { return object{"Dell": properties} }

func dellManagerLinks() object {
	return dellOem(object{
		"Jobs": link(jobsPath), "DellJobService": link(jobServicePath),
		"DelliDRACCardService": link(cardServicePath), "DellLCService": link(lcServicePath),
	})
}

// dellService renders a resource that holds nothing but actions, given by their targets.
func dellService(at string, targets ...string) object {
	name, actions := path.Base(at), object{}
	for _, target := range targets {
		action := object{"target": target}
		if target == idracResetPath {
			action["Force@Redfish.AllowableValues"] = idracResetTypes
		}
		actions["#"+path.Base(target)] = action
	}
	return object{"@odata.type": "#" + name + ".v1_1_0." + name, "Id": name, "Name": name, "Actions": actions}
}

func dellError(status int, code, message string) reply {
	return redfishError(status, "IDRAC.2.8."+code, message)
}

// The methods below need m.mu held.

func (m *Machine) dellResource(at string) object {
	if !m.isDell() {
		return nil
	}
	switch at {
	case jobServicePath:
		return dellService(at, deleteJobsPath)
	case cardServicePath:
		return dellService(at, idracResetPath)
	case lcServicePath:
		return dellService(at, lcStatusPath)
	case jobsPath:
		jobs, members := collection("DellJob", at), []object{}
		for _, t := range m.tasks {
			if m.shows(t) {
				members = append(members, t.job()) // as with $expand, which is how sushy asks
			}
		}
		jobs["Id"], jobs["Members"], jobs["Members@odata.count"] = "JobQueue", members, len(members)
		return jobs
	}
	if t := m.taskAt(at, jobsPath); t != nil {
		return t.job()
	}
	return nil
}

// job shows a task as an entry of Dell's job queue.
func (t *task) job() object {
	state, percent, message := "Scheduled", 0, "The job is scheduled."
	switch {
	case t.Error != "":
		state, percent, message = "Failed", 100, t.Error
	case t.isOver():
		state, percent, message = "Completed", 100, "The job has completed."
	case t.State == taskRunning && t.wait == noWait:
		state, message = "Running", "The job is in progress."
	}
	job := object{
		"@odata.id": jobsPath + "/" + t.ID, "@odata.type": "#DellJob.v1_0_2.DellJob", "Id": t.ID, "Name": t.Name,
		"JobState": state, "PercentComplete": percent, "Message": message,
	}
	if t.jobType != "" {
		job["JobType"] = t.jobType
	}
	return job
}

func (m *Machine) postDellAction(r redfishRequest) reply {
	_, importPath := m.importAction()
	switch r.path {
	case importPath:
		return m.importConfiguration(r)
	case deleteJobsPath:
		return m.deleteJobs(r)
	case idracResetPath:
		return m.resetIDRAC(r)
	case lcStatusPath:
		return m.remoteServicesStatus()
	case clearForeignPath:
		return m.clearForeignConfig(r)
	case convertDrivesPath:
		return m.convertDrives(r)
	}
	return notFound(r.path)
}

func (m *Machine) deleteJobs(r redfishRequest) reply {
	id := field[string](r.body, "JobID")
	doomed := m.tasks
	switch id {
	case "":
		return parameterMissing("DellJobService.DeleteJobQueue", "JobID")
	case "JID_CLEARALL", "JID_CLEARALL_FORCE":
		m.dropStagedChanges()
	default:
		t := m.taskAt(jobsPath+"/"+id, jobsPath)
		if t == nil {
			return parameterNotInList("DellJobService.DeleteJobQueue", "JobID", id)
		}
		doomed = []*task{t}
	}
	for _, t := range doomed {
		t.end(errJobDeleted)
		t.deleted = true
	}
	m.counts.JobQueueDeletions++
	return reply{status: http.StatusOK, body: object{}}
}

// hasStagedSettings reports whether a setting or a job waits for the next POST.
func (m *Machine) hasStagedSettings() bool {
	return len(m.bios.staged) > 0 || m.bios.resetStaged || m.shownBootMode() != m.override.mode ||
		m.stagesSecureBoot() && m.secureBoot.enabled != m.secureBoot.settled ||
		slices.ContainsFunc(m.tasks, func(t *task) bool { return t.State == taskPending })
}

func (m *Machine) dropStagedChanges() {
	m.bios.staged, m.bios.resetStaged = nil, false
	m.override.mode = m.shownBootMode()
	if m.stagesSecureBoot() {
		m.secureBoot.enabled = m.secureBoot.settled
	}
	clear(m.stagedFirmware)
	m.revision++
}

func (m *Machine) resetIDRAC(r redfishRequest) reply {
	if force := field[string](r.body, "Force"); !slices.Contains(idracResetTypes, force) {
		return parameterNotInList("DelliDRACCardService.iDRACReset", "Force", force)
	}
	m.counts.IDRACResets++
	m.beginRestart()
	return reply{status: http.StatusOK, body: object{}}
}

func (m *Machine) remoteServicesStatus() reply {
	m.counts.LCStatusQueries++
	word := map[bool]string{true: "Ready", false: "NotReady"}
	ready := !m.justRestarted()
	return reply{status: http.StatusOK, body: object{
		"Status": word[ready], "LCStatus": word[ready], "RTStatus": word[ready && m.pastPOST],
	}}
}
