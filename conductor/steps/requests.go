package steps

import (
	"context"
	"fmt"
	"slices"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

// The names of BMC requests, which pass between processes.
const (
	RequestBootDevice    = "boot_device"
	RequestBootDevices   = "boot_devices"
	RequestSetBootDevice = "set_boot_device"
	RequestInjectNMI     = "inject_nmi"
)

// BMCRequestHandler answers one kind of BMC request.
type BMCRequestHandler struct {
	Run func(*Run, context.Context, model.BMCRequest) (model.BMCReply, error)
	// Interface is the kind of the node's interface that must be valid for the request.
	Interface string
	// Describe is set for a request that changes the machine. It returns the sentence for the history.
	Describe func(*model.Node, model.BMCRequest) string
}

// BMCRequests has the handler for each name.
var BMCRequests = map[string]BMCRequestHandler{
	RequestBootDevice:    {Run: (*Run).answerBootDevice, Interface: "management"},
	RequestBootDevices:   {Run: (*Run).answerBootDevices, Interface: "management"},
	RequestSetBootDevice: {Run: (*Run).answerSetBootDevice, Interface: "management", Describe: describeSetBootDevice},
	RequestInjectNMI:     {Run: (*Run).answerInjectNMI, Interface: "management", Describe: describeInjectNMI},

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

func describeInjectNMI(*model.Node, model.BMCRequest) string { return "A client injected an NMI." }

func (r *Run) answerInjectNMI(ctx context.Context, _ model.BMCRequest) (model.BMCReply, error) {
	machine, offered, err := through[drivers.Power](r, "management")
	if !offered && err == nil {
		err = model.Refuse(model.Unsupported,
			"Driver %s does not support injecting an NMI (disabled or not implemented).", r.Node.Driver)
	}
	if err == nil {
		err = r.mayWrite(ctx)
	}
	if err != nil {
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

func describeSetBootDevice(_ *model.Node, request model.BMCRequest) string {
	return fmt.Sprintf("A client set the boot device to %s (persistent: %t).", request.Device, request.Persistent)
}

func (r *Run) answerSetBootDevice(ctx context.Context, request model.BMCRequest) (model.BMCReply, error) {
	supported, err := r.answerBootDevices(ctx, request)
	if err != nil {
		return model.BMCReply{}, err
	}
	if !slices.Contains(supported.Devices, request.Device) {
		return model.BMCReply{}, model.Refuse(model.Invalid,
			"Invalid boot device %q specified. The choices are: %q.", request.Device, supported.Devices)
	}
	want := drivers.BootOverride{Device: drivers.BootDevice(request.Device), Persistent: request.Persistent}
	if protocol := plan.ProtocolOf(r.Node, "management"); protocol != nil && protocol.SetsModeWithDevice {
		want.Mode = r.BootModeOf(r.Node)
	}
	return model.BMCReply{}, r.override(ctx, want)
}
