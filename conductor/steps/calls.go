package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"unironic/db/model"
	"unironic/drivers"
)

// The names of calls, which pass between processes.
const (
	CallBootDevice    = "boot_device"
	CallBootDevices   = "boot_devices"
	CallSetBootDevice = "set_boot_device"
	CallInjectNMI     = "inject_nmi"
)

// CallDefinition is a call's code and what it needs.
type CallDefinition struct {
	Run func(*Run, context.Context, model.BMCRequest) (model.BMCReply, error)
	// Interface is the kind that must be valid for the call.
	Interface string
	// Describe is set for a call that changes the machine, and words it for the history.
	Describe func(model.BMCRequest) string
}

// Calls maps a call's name to its definition.
var Calls = map[string]CallDefinition{
	CallBootDevice:  {Run: (*Run).answerBootDevice, Interface: "management"},
	CallBootDevices: {Run: (*Run).answerBootDevices, Interface: "management"},
	CallSetBootDevice: {Run: (*Run).answerSetBootDevice, Interface: "management", Describe: func(call model.BMCRequest) string {
		return fmt.Sprintf("A client set the boot device to %s (persistent: %t).", call.Device, call.Persistent)
	}},
	CallInjectNMI: {Run: (*Run).answerInjectNMI, Interface: "management", Describe: func(model.BMCRequest) string { return "A client injected an NMI." }},

	CallMedia:         redfishCall("management", "listing virtual media", "", listMedia),
	CallIndicators:    redfishCall("management", "indicators", "", listIndicators),
	CallIndicator:     redfishCall("management", "indicators", "", showIndicator),
	CallSetIndicator:  redfishCall("management", "indicators", "A client switched an indicator.", setIndicator),
	CallSubscribe:     redfishCall("vendor", "subscriptions", "A client subscribed to the BMC's events.", subscribe),
	CallUnsubscribe:   redfishCall("vendor", "subscriptions", "A client ended a subscription to the BMC's events.", unsubscribe),
	CallSubscription:  redfishCall("vendor", "subscriptions", "", showSubscription),
	CallSubscriptions: redfishCall("vendor", "subscriptions", "", listSubscriptions),

	CallSendRaw:  ipmiCall(describeSendRaw, sendRawCall),
	CallResetBMC: ipmiCall(describeResetBMC, resetBMCCall),
}

func (r *Run) answerInjectNMI(ctx context.Context, _ model.BMCRequest) (model.BMCReply, error) {
	machine, err := r.connect(implementation(r.Node, "management"))
	if machine == nil && err == nil {
		err = model.Refuse(model.Unsupported, "Driver %s does not support injecting an NMI (disabled or not implemented).", r.Node.Driver)
	}
	if err := cmp.Or(err, r.Store.CheckLease(ctx)); err != nil {
		return model.BMCReply{}, err
	}
	return model.BMCReply{}, machine.SetPower(ctx, drivers.InjectNMI)
}

func (r *Run) answerBootDevice(ctx context.Context, _ model.BMCRequest) (model.BMCReply, error) {
	if remembered := r.Node.Learned.BootDevice; remembered != "" {
		return model.BMCReply{Device: remembered, Persistent: true}, nil
	}
	machine, err := r.management()
	if err != nil {
		return model.BMCReply{}, err
	}
	override, err := machine.BootOverride(ctx)
	return model.BMCReply{Device: string(override.Device), Persistent: override.Persistent}, err
}

func (r *Run) answerBootDevices(ctx context.Context, _ model.BMCRequest) (model.BMCReply, error) {
	machine, err := r.management()
	if err != nil {
		return model.BMCReply{}, err
	}
	devices, err := machine.BootDevices(ctx)
	var reply model.BMCReply
	for _, device := range devices {
		reply.Devices = append(reply.Devices, string(device))
	}
	return reply, err
}

func (r *Run) answerSetBootDevice(ctx context.Context, call model.BMCRequest) (model.BMCReply, error) {
	supported, err := r.answerBootDevices(ctx, call)
	if err != nil {
		return model.BMCReply{}, err
	}
	if !slices.Contains(supported.Devices, call.Device) {
		return model.BMCReply{}, model.Refuse(model.Invalid, "Invalid boot device %q specified. The choices are: %q.", call.Device, supported.Devices)
	}
	want := drivers.BootOverride{Device: drivers.BootDevice(call.Device), Persistent: call.Persistent}
	if implementation(r.Node, "management") == ipmiInterface {
		want.Mode = bootMode(r.Node)
	}
	return model.BMCReply{}, r.override(ctx, want)
}
