package probe

import "context"

func (b *BMC) readConsole(context.Context) (Finding, error) {
	return Finding{Verdict: Unknown, Detail: "not checked"}, nil
}

func (b *BMC) readLogs(context.Context) (Finding, error) {
	return Finding{Verdict: Unknown, Detail: "not checked"}, nil
}
