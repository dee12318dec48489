package steps

import (
	"context"
	"fmt"

	"unironic/db/model"
	"unironic/drivers"
)

// The calls of drivers.RawCommands. They have Ironic's method names.
const (
	CallSendRaw  = "send_raw"
	CallResetBMC = "bmc_reset"
)

// CheckRawBytes says what is wrong with the arguments of CallSendRaw, for a node that offers it.
func CheckRawBytes(node *model.Node, args model.Object) error {
	text, isText := args["raw_bytes"].(string)
	if !isText {
		return model.Refuse(model.Invalid, `The argument raw_bytes must be one string, such as "0x06 0x01".`)
	}
	if _, err := protocolOf(node, "vendor").DescribeRaw(text); err != nil {
		return model.Refuse(model.Invalid, "The argument is not usable: %v.", err)
	}
	return nil
}

// rawCall defines a call that Ironic accepts before it asks the BMC. So a failure goes to the history, and
// not to a client that would send the command again.
func rawCall(
	describe func(*model.Node, model.BMCRequest) string,
	run func(context.Context, drivers.RawCommands, model.Object) error,
) CallDefinition {
	answer := func(r *Run, ctx context.Context, call model.BMCRequest) (model.BMCReply, error) {
		if err := Require[drivers.RawCommands](r.Node, "vendor", call.Name); err != nil {
			return model.BMCReply{}, err
		}
		machine, err := bmcToChange[drivers.RawCommands](ctx, r)
		if err != nil {
			return model.BMCReply{}, err
		}
		if err := run(ctx, machine, call.Args); err != nil {
			r.warn(call.Name+"_failed", fmt.Sprintf("A client's %s failed: %v.", call.Name, err))
		}
		return model.BMCReply{}, nil
	}
	return CallDefinition{Run: answer, Interface: "vendor", Describe: describe}
}

func describeSendRaw(node *model.Node, call model.BMCRequest) string {
	command, _ := protocolOf(node, "vendor").DescribeRaw(model.Text(call.Args, "raw_bytes")) // The API has checked it.
	return "A client asked for " + command + "."
}

func sendRawCall(ctx context.Context, machine drivers.RawCommands, args model.Object) error {
	return machine.SendRawText(ctx, model.Text(args, "raw_bytes"))
}

func describeResetBMC(_ *model.Node, call model.BMCRequest) string {
	if call.Args["warm"] == false {
		return "A client asked for a cold reset of the BMC."
	}
	return "A client asked for a warm reset of the BMC."
}

func resetBMCCall(ctx context.Context, machine drivers.RawCommands, args model.Object) error {
	return machine.ResetBMC(ctx, args["warm"] != false)
}
