package steps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

// The names of calls, which pass between processes.
const (
	RequestBootDevice    = "boot_device"
	RequestBootDevices   = "boot_devices"
	RequestSetBootDevice = "set_boot_device"
	RequestInjectNMI     = "inject_nmi"
)

// BMCRequestHandler is a call's code and what it needs.
type BMCRequestHandler struct {
	Run func(*Run, context.Context, model.BMCRequest) (model.BMCReply, error)
	// Interface is the kind that must be valid for the call.
	Interface string
	// Describe is set for a call that changes the machine, and words it for the history.
	Describe func(*model.Node, model.BMCRequest) string
}

// BMCRequests maps a call's name to its definition.
var BMCRequests = map[string]BMCRequestHandler{
	RequestBootDevice:  {Run: (*Run).answerBootDevice, Interface: "management"},
	RequestBootDevices: {Run: (*Run).answerBootDevices, Interface: "management"},
	RequestSetBootDevice: {Run: (*Run).answerSetBootDevice, Interface: "management", Describe: func(_ *model.Node, request model.BMCRequest) string {
		return fmt.Sprintf("A client set the boot device to %s (persistent: %t).", request.Device, request.Persistent)
	}},
	RequestInjectNMI: {Run: (*Run).answerInjectNMI, Interface: "management", Describe: func(*model.Node, model.BMCRequest) string { return "A client injected an NMI." }},

	RequestMedia:         capabilityRequest("management", "listing virtual media", "", listMedia),
	RequestIndicators:    capabilityRequest("management", "indicators", "", listIndicators),
	RequestIndicator:     capabilityRequest("management", "indicators", "", showIndicator),
	RequestSetIndicator:  capabilityRequest("management", "indicators", "A client switched an indicator.", setIndicator),
	RequestSubscribe:     capabilityRequest("vendor", "subscriptions", "A client subscribed to the BMC's events.", subscribe),
	RequestUnsubscribe:   capabilityRequest("vendor", "subscriptions", "A client ended a subscription to the BMC's events.", unsubscribe),
	RequestSubscription:  capabilityRequest("vendor", "subscriptions", "", showSubscription),
	RequestSubscriptions: capabilityRequest("vendor", "subscriptions", "", listSubscriptions),

	RequestSendRaw:  rawRequest(describeSendRaw, answerSendRaw),
	RequestResetBMC: rawRequest(describeResetBMC, answerResetBMC),
}

func (r *Run) answerInjectNMI(ctx context.Context, _ model.BMCRequest) (model.BMCReply, error) {
	machine, offered, err := through[drivers.Power](r, "management")
	if !offered && err == nil {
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

func (r *Run) answerSetBootDevice(ctx context.Context, request model.BMCRequest) (model.BMCReply, error) {
	supported, err := r.answerBootDevices(ctx, request)
	if err != nil {
		return model.BMCReply{}, err
	}
	if !slices.Contains(supported.Devices, request.Device) {
		return model.BMCReply{}, model.Refuse(model.Invalid, "Invalid boot device %q specified. The choices are: %q.", request.Device, supported.Devices)
	}
	want := drivers.BootOverride{Device: drivers.BootDevice(request.Device), Persistent: request.Persistent}
	if protocol := plan.ProtocolOf(r.Node, "management"); protocol != nil && protocol.SetsModeWithDevice {
		want.Mode = plan.BootModeOf(r.Node)
	}
	return model.BMCReply{}, r.override(ctx, want)
}
