package steps

import (
	"context"

	"unironic/conductor/plan"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/redact"
)

// The requests that need a capability beyond power and management. Subscriptions have Ironic's method names.
const (
	RequestMedia        = "virtual_media"
	RequestIndicators   = "indicators"
	RequestIndicator    = "indicator"
	RequestSetIndicator = "set_indicator"

	RequestSubscribe     = "create_subscription"
	RequestUnsubscribe   = "delete_subscription"
	RequestSubscription  = "get_subscription"
	RequestSubscriptions = "get_all_subscriptions"
)

// capabilityRequest makes a handler whose result is the body of the API's answer. What names the feature in a
// refusal. History is the sentence for a request that changes the machine, and empty for one that only reads.
func capabilityRequest[Capability any](
	kind, what, history string, run func(context.Context, Capability, model.Object) (any, error),
) BMCRequestHandler {
	answer := func(r *Run, ctx context.Context, request model.BMCRequest) (reply model.BMCReply, err error) {
		if err := plan.Require[Capability](r.Node, kind, what); err != nil {
			return reply, err
		}
		machine, err := bmc[Capability](r)
		if err == nil && history != "" {
			err = r.mayWrite(ctx)
		}
		if err == nil {
			reply.Result, err = run(ctx, machine, request.Args)
		}
		return reply, err
	}
	handler := BMCRequestHandler{Interface: kind, Run: answer}
	if history != "" {
		handler.Describe = func(*model.Node, model.BMCRequest) string { return history }
	}
	return handler
}

func listMedia(ctx context.Context, machine drivers.VirtualMedia, _ model.Object) (any, error) {
	slots, err := machine.Slots(ctx)
	media := []model.Object{}
	for _, slot := range slots {
		media = append(media, model.Object{
			"image": redact.Text(slot.Image), "inserted": slot.Inserted, "media_types": slot.MediaTypes,
		})
	}
	return media, err
}

func listIndicators(ctx context.Context, machine drivers.Indicators, _ model.Object) (any, error) {
	lights, err := machine.Indicators(ctx, "")
	listed := []model.Object{}
	for _, light := range lights {
		listed = append(listed, model.Object{
			"name": light.ID + "@" + light.Component, "component": light.Component,
			"readonly": len(light.States) == 0, "states": light.States,
		})
	}
	return listed, err
}

func showIndicator(ctx context.Context, machine drivers.Indicators, args model.Object) (any, error) {
	light, err := machine.Indicator(ctx, model.Text(args, "component"), model.Text(args, "id"))
	return model.Object{"state": light.State}, err
}

func setIndicator(ctx context.Context, machine drivers.Indicators, args model.Object) (any, error) {
	state := drivers.IndicatorState(model.Text(args, "state"))
	return nil, machine.SetIndicator(ctx, model.Text(args, "component"), model.Text(args, "id"), state)
}

func subscribe(ctx context.Context, machine drivers.Events, args model.Object) (any, error) {
	want, err := plan.Recode[drivers.NewSubscription](args)
	if err != nil {
		return nil, model.Refuse(model.Invalid,
			"Destination, Context and Protocol are strings, EventTypes a list of strings, "+
				"and HttpHeaders a list of objects.")
	}
	return machine.Subscribe(ctx, want)
}

func unsubscribe(ctx context.Context, machine drivers.Events, args model.Object) (any, error) {
	return nil, machine.Unsubscribe(ctx, model.Text(args, "id"))
}

func showSubscription(ctx context.Context, machine drivers.Events, args model.Object) (any, error) {
	return machine.Subscription(ctx, model.Text(args, "id"))
}

func listSubscriptions(ctx context.Context, machine drivers.Events, _ model.Object) (any, error) {
	return machine.Subscriptions(ctx)
}
