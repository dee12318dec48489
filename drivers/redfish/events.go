package redfish

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"unironic/drivers"
)

type eventService struct {
	Subscriptions             link
	EventTypesForSubscription []string
}

func (op *operation) eventService(ctx context.Context) (eventService, error) {
	var service eventService
	root, err := op.service.serviceRoot(ctx)
	if err != nil {
		return service, err
	}
	_, err = op.required(ctx, "event service", root.EventService, &service)
	if err == nil && service.Subscriptions == "" {
		err = fmt.Errorf("%w: the BMC takes no subscriptions", drivers.ErrUnsupported)
	}
	return service, err
}

// Subscribe creates an event subscription.
func (m *Machine) Subscribe(ctx context.Context, want drivers.NewSubscription) (drivers.Subscription, error) {
	return run(ctx, m, "create an event subscription", func(op *operation) (drivers.Subscription, error) {
		made := drivers.Subscription{
			Destination: strings.TrimSpace(want.Destination), Context: want.Context,
			Protocol: cmp.Or(want.Protocol, "Redfish"), EventTypes: want.EventTypes,
		}
		op.hide(made.Destination)
		if parsed, err := url.Parse(made.Destination); err != nil || parsed.Scheme == "" || parsed.Host == "" {
			return drivers.Subscription{}, fmt.Errorf("%w: Destination must be a URL with a scheme and a host",
				drivers.ErrInvalid)
		}
		service, err := op.eventService(ctx)
		if err != nil {
			return drivers.Subscription{}, err
		}
		for _, name := range want.EventTypes {
			if allowed := service.EventTypesForSubscription; len(allowed) > 0 && !slices.Contains(allowed, name) {
				return drivers.Subscription{}, fmt.Errorf("%w: EventTypes has %.40q, and the BMC allows only %v",
					drivers.ErrInvalid, name, allowed)
			}
		}
		if len(made.EventTypes) == 0 {
			made.EventTypes = []string{"Alert"}
		}
		body := map[string]any{
			"Destination": made.Destination, "Context": made.Context, "Protocol": made.Protocol,
			"EventTypes": made.EventTypes,
		}
		for _, headers := range want.HTTPHeaders {
			body["HttpHeaders"] = want.HTTPHeaders
			for _, value := range headers {
				op.secrets = append(op.secrets, value, value[strings.LastIndex(value, " ")+1:])
			}
		}
		got, err := op.post(ctx, string(service.Subscriptions), body)
		// The standard has deprecated EventTypes, and newer BMCs refuse it.
		if len(want.EventTypes) == 0 && rejected(err) && refused(err).mentions("EventTypes") {
			delete(body, "EventTypes")
			made.EventTypes = []string{}
			got, err = op.post(ctx, string(service.Subscriptions), body)
		}
		if err != nil {
			return drivers.Subscription{}, err
		}
		_ = decode(got, &made) // Many answer with a Location alone.
		if location := localLink(got.header.Get("Location")); made.ID == "" && location != "" {
			made.ID = location.id()
		}
		if made.ID == "" {
			return drivers.Subscription{}, errors.New("the BMC accepted it and gave no id; " +
				"look for it with get_all_subscriptions")
		}
		return made, nil
	})
}

// subscription looks the id up, so that no path is made from a caller's text.
func (op *operation) subscription(ctx context.Context, id string) (link, error) {
	service, err := op.eventService(ctx)
	if err != nil {
		return "", err
	}
	members, err := op.members(ctx, service.Subscriptions)
	if err != nil {
		return "", err
	}
	for _, member := range members {
		if member.id() == id {
			return member, nil
		}
	}
	return "", fmt.Errorf("%w: there is no subscription %.100q", drivers.ErrNotFound, id)
}

// Subscription reads one subscription.
func (m *Machine) Subscription(ctx context.Context, id string) (drivers.Subscription, error) {
	return run(ctx, m, "read an event subscription", func(op *operation) (drivers.Subscription, error) {
		found := drivers.Subscription{ID: id, EventTypes: []string{}}
		from, err := op.subscription(ctx, id)
		if err == nil {
			_, err = op.get(ctx, from, &found)
		}
		return found, err
	})
}

// Unsubscribe deletes one subscription.
func (m *Machine) Unsubscribe(ctx context.Context, id string) error {
	return act(ctx, m, "delete an event subscription", func(op *operation) error {
		from, err := op.subscription(ctx, id)
		if err == nil {
			_, err = op.service.send(ctx, request{method: http.MethodDelete, link: string(from)}, nil)
		}
		return err
	})
}

// Subscriptions returns the collection as the BMC shows it.
func (m *Machine) Subscriptions(ctx context.Context) (map[string]any, error) {
	return run(ctx, m, "list the event subscriptions", func(op *operation) (map[string]any, error) {
		service, err := op.eventService(ctx)
		if err != nil {
			return nil, err
		}
		var raw json.RawMessage
		if _, err := op.get(ctx, service.Subscriptions, &raw); err != nil {
			return nil, err
		}
		var collection map[string]any
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		err = decoder.Decode(&collection)
		return collection, err
	})
}
