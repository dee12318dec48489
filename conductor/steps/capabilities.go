package steps

import (
	"context"
	"fmt"

	"unironic/conductor/plan"
	"unironic/drivers"
	"unironic/drivers/fake"
	"unironic/drivers/registry"
)

// BMCs reaches machines. It is registry.Connections, or a fake in tests.
type BMCs interface {
	// Connect does no I/O. The machine has the capabilities that the protocol's row says.
	Connect(protocol *registry.Protocol, driverInfo map[string]any) (drivers.Power, error)
	Close(ctx context.Context)
}

// through returns a capability through one of the node's interfaces, such as "power", if that offers it.
func through[Capability any](r *Run, kind string) (capability Capability, offered bool, err error) {
	if !plan.Offers[Capability](r.Node, kind) {
		return capability, false, nil
	}
	machine, err := r.BMCs.Connect(plan.ProtocolOf(r.Node, kind), r.Node.DriverInfo)
	capability, offered = machine.(Capability)
	return capability, offered, err
}

// ifOffered returns a capability through any of the node's interfaces, since one BMC is behind them all.
func ifOffered[Capability any](r *Run) (capability Capability, offered bool, err error) {
	for _, kind := range plan.KindsPowerFirst {
		if capability, offered, err = through[Capability](r, kind); offered || err != nil {
			break
		}
	}
	return capability, offered, err
}

// bmc returns a capability that the step cannot do without.
func bmc[Capability any](r *Run) (Capability, error) {
	capability, offered, err := ifOffered[Capability](r)
	if err == nil && !offered {
		err = fmt.Errorf("%w by any interface of the driver %s", drivers.ErrUnsupported, r.Node.Driver)
	}
	return capability, err
}

// bmcToChange is bmc for a write: it first checks the lease, and that no other node has the machine.
func bmcToChange[Capability any](ctx context.Context, r *Run) (capability Capability, err error) {
	if err := r.mayWrite(ctx); err != nil {
		return capability, err
	}
	return bmc[Capability](r)
}

// read calls one method of a capability that the step cannot do without.
func read[Capability, Value any](
	ctx context.Context, r *Run, method func(Capability, context.Context) (Value, error),
) (value Value, err error) {
	machine, err := bmc[Capability](r)
	if err != nil {
		return value, err
	}
	return method(machine, ctx)
}

// power falls back on a fake machine, for the fake interface.
func (r *Run) power() (drivers.Power, error) {
	if machine, offered, err := through[drivers.Power](r, "power"); offered || err != nil {
		return machine, err
	}
	if r.fakePower == nil {
		r.fakePower = &fake.Machine{Power: drivers.PowerState(r.Node.Power)}
	}
	return r.fakePower, nil
}

// management falls back on a fake machine, for the fake and noop interfaces.
func (r *Run) management() (drivers.Management, error) {
	if machine, offered, err := through[drivers.Management](r, "management"); offered || err != nil {
		return machine, err
	}
	if plan.Implementation(r.Node, "management") == plan.FakeInterface {
		return &fake.Machine{}, nil
	}
	return fake.Unmanaged{}, nil
}

// listTasks is empty for a protocol that has no tasks.
func (r *Run) listTasks(ctx context.Context) ([]string, error) {
	service, offered, err := ifOffered[drivers.TaskService](r)
	if !offered {
		return nil, err
	}
	return service.Tasks(ctx)
}

func (r *Run) taskStatus(ctx context.Context, task string) (drivers.TaskStatus, error) {
	service, offered, err := ifOffered[drivers.TaskService](r)
	if !offered {
		return drivers.TaskStatus{State: drivers.TaskGone}, err
	}
	return service.Task(ctx, task)
}

// bootProgress is unknown for a protocol that cannot tell.
func (r *Run) bootProgress(ctx context.Context) (drivers.BootProgress, error) {
	watcher, offered, err := ifOffered[drivers.BootWatcher](r)
	if !offered {
		return drivers.BootProgress{}, err
	}
	return watcher.BootProgress(ctx)
}
