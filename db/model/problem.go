package model

import "errors"

// Problem is a stable code for why a node needs attention.
type Problem string

// The problems that a failure can have. Package explain has the others, which follow from a node's state.
const (
	ProblemCredentials     Problem = "credentials_refused"
	ProblemNoAnswer        Problem = "no_answer"
	ProblemDeviceBusy      Problem = "device_busy"
	ProblemDownloadFailed  Problem = "download_failed"
	ProblemOverdue         Problem = "overdue"
	ProblemTimeout         Problem = "timeout"
	ProblemAgentSilent     Problem = "agent_silent"
	ProblemOverrideIgnored Problem = "boot_override_ignored"
	ProblemStepFailed      Problem = "step_failed"
	ProblemSameMachine     Problem = "same_machine"
	ProblemNoRootDevice    Problem = "no_root_device"
	ProblemChecksum        Problem = "checksum"
	ProblemAgentFailed     Problem = "agent_failed"
	ProblemOwnHost         Problem = "own_host"
)

// ReasonCode is the code of a failure with this problem. It is coarser, and programs depend on it as it is.
func (p Problem) ReasonCode() string {
	switch p {
	case ProblemAgentSilent, ProblemAgentTurnedAway, ProblemOverrideIgnored:
		return string(ProblemTimeout)
	case ProblemSameMachine, ProblemNoRootDevice, ProblemChecksum, ProblemAgentFailed, ProblemOwnHost:
		return string(ProblemStepFailed)
	default:
		return string(p)
	}
}

// Wrap gives an error this problem, without changing its words. It returns nil for nil.
func (p Problem) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return problemError{err, p}
}

// ProblemOf returns the problem that an error was wrapped in, or "".
func ProblemOf(err error) Problem {
	wrapped, _ := errors.AsType[problemError](err)
	return wrapped.problem
}

type problemError struct {
	error
	problem Problem
}

func (e problemError) Unwrap() error { return e.error }
