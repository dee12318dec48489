package steps

import (
	"context"
	"fmt"

	"unironic/db/model"
	"unironic/drivers/ipmi"
)

// The calls that only an IPMI BMC answers. They have Ironic's method names.
const (
	CallSendRaw  = "send_raw"
	CallResetBMC = "bmc_reset"
)

// HasIPMIMethods reports whether the node's vendor interface takes CallSendRaw and CallResetBMC.
func HasIPMIMethods(node *model.Node) bool {
	return implementation(node, "vendor") == ipmiInterface
}

// CheckRawBytes says what is wrong with the arguments of CallSendRaw.
func CheckRawBytes(args model.Object) error {
	_, err := rawRequest(args)
	return err
}

func rawRequest(args model.Object) (ipmi.RawRequest, error) {
	text, isText := args["raw_bytes"].(string)
	if !isText {
		return ipmi.RawRequest{}, model.Refuse(model.Invalid,
			`The argument raw_bytes must be one string, such as "0x06 0x01".`)
	}
	request, err := ipmi.ParseRaw(text)
	if err != nil {
		return request, model.Refuse(model.Invalid, "The argument is not usable: %v.", err)
	}
	return request, nil
}

// ipmiCall defines a call that Ironic accepts before it asks the BMC. So a failure goes to the history, and
// not to a client that would send the command again.
func ipmiCall(
	describe func(model.BMCRequest) string, run func(context.Context, *ipmi.Machine, model.Object) error,
) CallDefinition {
	answer := func(r *Run, ctx context.Context, call model.BMCRequest) (model.BMCReply, error) {
		connected, err := r.connect(implementation(r.Node, "vendor"))
		if err != nil {
			return model.BMCReply{}, err
		}
		machine, isIPMI := connected.(*ipmi.Machine)
		if !isIPMI {
			return model.BMCReply{}, model.Refuse(model.Unsupported, "The method %s needs the vendor interface %s.",
				call.Name, ipmiInterface)
		}
		if err := r.Store.CheckLease(ctx); err != nil {
			return model.BMCReply{}, err
		}
		if err := run(ctx, machine, call.Args); err != nil {
			r.warn(call.Name+"_failed", fmt.Sprintf("A client's %s failed: %v.", call.Name, err))
		}
		return model.BMCReply{}, nil
	}
	return CallDefinition{Run: answer, Interface: "vendor", Describe: describe}
}

func describeSendRaw(call model.BMCRequest) string {
	request, _ := rawRequest(call.Args) // The API has checked it.
	return fmt.Sprintf("A client asked for the raw IPMI command %s, with %d bytes of data.", request, len(request.Data))
}

func sendRawCall(ctx context.Context, machine *ipmi.Machine, args model.Object) error {
	request, err := rawRequest(args)
	if err == nil {
		_, err = machine.SendRaw(ctx, request)
	}
	return err
}

func describeResetBMC(call model.BMCRequest) string {
	if call.Args["warm"] == false {
		return "A client asked for a cold reset of the BMC."
	}
	return "A client asked for a warm reset of the BMC."
}

func resetBMCCall(ctx context.Context, machine *ipmi.Machine, args model.Object) error {
	return machine.ResetBMC(ctx, args["warm"] != false)
}
