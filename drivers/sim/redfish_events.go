package sim

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
)

const (
	eventServicePath  = rootPath + "/EventService"
	subscriptionsPath = eventServicePath + "/Subscriptions"
	maxSubscriptions  = 20
)

// Subscription is a request for events. The BMC keeps it, and sends nothing.
type Subscription struct {
	ID          string
	Destination string
	Context     string
	EventTypes  []string
	Headers     map[string]string // from HttpHeaders, which Redfish never shows again
}

func (s Subscription) clone() Subscription {
	s.EventTypes, s.Headers = slices.Clone(s.EventTypes), maps.Clone(s.Headers)
	return s
}

// The methods below need m.mu held.

func (m *Machine) subscriptionAt(path string) int {
	return slices.IndexFunc(m.subscriptions, func(s Subscription) bool { return path == subscriptionsPath+"/"+s.ID })
}

func (m *Machine) eventResource(path string) object {
	switch path {
	case eventServicePath:
		return object{
			"@odata.type": "#EventService.v1_7_2.EventService", "Id": "EventService", "Name": "Event Service",
			"ServiceEnabled": true, "Status": healthy(), "Subscriptions": link(subscriptionsPath),
		}
	case subscriptionsPath:
		var ids []string
		for _, s := range m.subscriptions {
			ids = append(ids, s.ID)
		}
		return collection("EventDestination", path, ids...)
	}
	i := m.subscriptionAt(path)
	if i < 0 {
		return nil
	}
	s := m.subscriptions[i]
	return object{
		"@odata.type": "#EventDestination.v1_11_0.EventDestination", "Id": s.ID, "Name": "Event Subscription",
		"Destination": s.Destination, "Context": s.Context, "Protocol": "Redfish", "EventTypes": s.EventTypes,
		"HttpHeaders": []object{},
	}
}

func (m *Machine) subscribe(r redfishRequest) reply {
	s := Subscription{
		Destination: field[string](r.body, "Destination"), Context: field[string](r.body, "Context"),
		EventTypes: []string{}, Headers: map[string]string{},
	}
	unknown := unknownKey(r.body, "Destination", "Context", "Protocol", "EventTypes", "HttpHeaders")
	switch protocol := field[string](r.body, "Protocol"); {
	case unknown != "":
		return propertyUnknown(unknown)
	case s.Destination == "":
		return propertyMissing("Destination")
	case !isHTTP(s.Destination):
		return badRequest("PropertyValueFormatError", "The property %s is not an HTTP or HTTPS URL.", "Destination")
	case protocol != "Redfish":
		return valueNotInList(cmp.Or(protocol, "null"), "Protocol")
	case len(m.subscriptions) >= maxSubscriptions:
		return badRequest("EventSubscriptionLimitExceeded", "The maximum number of subscriptions is reached.")
	}
	for _, given := range field[[]any](r.body, "EventTypes") {
		name, _ := given.(string)
		if !slices.Contains([]string{"Alert", "StatusChange", "ResourceAdded", "ResourceRemoved", "ResourceUpdated",
			"MetricReport", "Other"}, name) {
			return valueNotInList(name, "EventTypes")
		}
		s.EventTypes = append(s.EventTypes, name)
	}
	for _, given := range field[[]any](r.body, "HttpHeaders") {
		headers, _ := given.(object)
		for name := range headers {
			s.Headers[name] = field[string](headers, name)
		}
	}
	m.counts.Subscribes++
	s.ID = strconv.Itoa(m.counts.Subscribes)
	m.subscriptions = append(m.subscriptions, s)
	created := m.get(subscriptionsPath + "/" + s.ID)
	created.status, created.header["Location"] = http.StatusCreated, subscriptionsPath+"/"+s.ID
	return created
}

func (m *Machine) unsubscribe(path string) reply {
	i := m.subscriptionAt(path)
	m.subscriptions = slices.Delete(m.subscriptions, i, i+1)
	return noContent
}
