package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
)

// The requests for drivers.RawCommands. They have Ironic's method names.
const (
	RequestSendRaw  = "send_raw"
	RequestResetBMC = "bmc_reset"
)

// CheckRawBytes says what is wrong with the arguments of RequestSendRaw, for a node that offers it.
func CheckRawBytes(node *model.Node, args model.Object) error {
	text, isText := args["raw_bytes"].(string)
	if !isText {
		return model.Refuse(model.Invalid, `The argument raw_bytes must be one string, such as "0x06 0x01".`)
	}
	if _, err := plan.ProtocolOf(node, "vendor").DescribeRaw(text); err != nil {
		return model.Refuse(model.Invalid, "The argument is not usable: %v.", err)
	}
	return nil
}

// rawRequest makes the handler of a request that Ironic accepts before it asks the BMC. A failure therefore goes
// to the history, and not to the client, which would send the command again.
func rawRequest(
	describe func(*model.Node, model.BMCRequest) string,
	run func(context.Context, drivers.RawCommands, model.Object) error,
) BMCRequestHandler {
	answer := func(r *Run, ctx context.Context, request model.BMCRequest) (model.BMCReply, error) {
		if err := plan.Require[drivers.RawCommands](r.Node, "vendor", request.Name); err != nil {
			return model.BMCReply{}, err
		}
		machine, err := bmcToChange[drivers.RawCommands](ctx, r)
		if _, ours := errors.AsType[*model.Refusal](err); ours || r.Store.CheckLease(ctx) != nil {
			return model.BMCReply{}, cmp.Or(err, r.Store.CheckLease(ctx))
		}
		if err == nil {
			err = run(ctx, machine, request.Args)
		}
		if err != nil {
			r.warn(request.Name+"_failed", fmt.Sprintf("A client's %s failed: %v.", request.Name, err))
		}
		return model.BMCReply{}, nil
	}
	return BMCRequestHandler{Run: answer, Interface: "vendor", Describe: describe}
}

func describeSendRaw(node *model.Node, request model.BMCRequest) string {
	text := model.Text(request.Args, "raw_bytes")
	command, _ := plan.ProtocolOf(node, "vendor").DescribeRaw(text) // CheckRawBytes has passed it.
	return "A client asked for " + command + "."
}

func answerSendRaw(ctx context.Context, machine drivers.RawCommands, args model.Object) error {
	return machine.SendRawText(ctx, model.Text(args, "raw_bytes"))
}

func describeResetBMC(_ *model.Node, request model.BMCRequest) string {
	if request.Args["warm"] == false {
		return "A client asked for a cold reset of the BMC."
	}
	return "A client asked for a warm reset of the BMC."
}

func answerResetBMC(ctx context.Context, machine drivers.RawCommands, args model.Object) error {
	return machine.ResetBMC(ctx, args["warm"] != false)
}
