package drivers

import (
	"context"
)

// Subscription is an event subscription as Ironic's vendor passthru shows it.
type Subscription struct {
	ID          string   `json:"Id"`
	Context     string   `json:"Context"`
	Protocol    string   `json:"Protocol"`
	Destination string   `json:"Destination"`
	EventTypes  []string `json:"EventTypes"`
}

// NewSubscription is the body of create_subscription. Protocol defaults to Redfish, and EventTypes to Alert.
type NewSubscription struct {
	Destination string   `json:"Destination"`
	Context     string   `json:"Context"`
	Protocol    string   `json:"Protocol"`
	EventTypes  []string `json:"EventTypes"`
	// HTTPHeaders are secret.
	HTTPHeaders []map[string]string `json:"HttpHeaders"`
}

// Events manages where a BMC sends its events.
type Events interface {
	// Subscribe fails with ErrInvalid for a bad destination or event type. Repeating it makes a
	// second subscription.
	Subscribe(ctx context.Context, want NewSubscription) (Subscription, error)
	// Subscription and Unsubscribe fail with ErrNotFound for an id that the BMC does not list.
	Subscription(ctx context.Context, id string) (Subscription, error)
	Unsubscribe(ctx context.Context, id string) error
	// Subscriptions returns the BMC's own collection, as get_all_subscriptions does.
	Subscriptions(ctx context.Context) (map[string]any, error)
}
