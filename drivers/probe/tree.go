package probe

import (
	"context"
	"errors"

	"unironic/drivers/redfish"
)

// ErrNoTree is why an IPMI BMC cannot be recorded.
var ErrNoTree = errors.New("only Redfish has a tree to record, and this is IPMI; give the BMC's https:// address")

// Tree records the BMC's Redfish tree. It also does so for a BMC whose system the check could not use, since that is
// worth a report, but never sends a password that was refused or that must not be sent.
func (b *BMC) Tree(ctx context.Context, progress func(read, waiting int)) (redfish.Tree, error) {
	greeted := b.report.TLS != nil
	switch problem := b.report.Problem; {
	case b.Target.Protocol == IPMI:
		return redfish.Tree{}, ErrNoTree
	case !greeted, problem != nil && (problem.Code == Untrusted || problem.Code == LoginRefused):
		return redfish.Tree{}, errors.New("there is no login to a Redfish service")
	}
	machine, err := b.open()
	if err != nil {
		return redfish.Tree{}, err
	}
	tree, err := machine.(*redfish.Machine).ReadTree(ctx, redfish.TreeOptions{Progress: progress})
	if err != nil {
		return redfish.Tree{}, errors.New(b.reason(err))
	}
	return tree, nil
}
