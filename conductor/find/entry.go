package find

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"unironic/conductor/find/query"
	"unironic/db/model"
	"unironic/internal/redact"
)

// These bound an entry, whatever a client or a machine has stored.
const (
	maxMembers  = 200
	maxSettings = 2000
	maxItems    = 128
	maxDepth    = 4
)

// entries makes a node's rows of the search index.
func entries(sources *model.SearchSources) []model.SearchEntry {
	secrets := sources.Node.Secrets()
	whole := newEntry(sources, secrets)
	if sources.Node.Lessee == nil {
		return []model.SearchEntry{whole}
	}
	// A lessee's entry lists what it may be made from, so that a new source stays out until it is added here.
	node := sources.Node
	leased := newEntry(&model.SearchSources{
		Node: model.Node{
			ID: node.ID, UUID: node.UUID, Name: node.Name, InstanceUUID: node.InstanceUUID,
			Properties: node.Properties, Extra: node.Extra,
		},
		MACs: sources.MACs, Firmware: sources.Firmware, BIOS: sources.BIOS,
	}, secrets)
	leased.ForLessee = true
	return []model.SearchEntry{whole, leased}
}

// newEntry masks secrets for every caller, or a reader could find one out by searching.
func newEntry(sources *model.SearchSources, secrets []string) model.SearchEntry {
	node := &sources.Node
	entry := model.SearchEntry{
		NodeID: node.ID, Hardware: model.Object{}, Members: model.Object{}, Settings: model.Object{}, Orders: model.Object{},
	}
	// Nodes without a name come last. The UUID makes the order unique.
	entry.NameOrder = "\x7f" + node.UUID
	if node.Name != nil {
		entry.Name = query.Lower(clean(*node.Name))
		entry.NameOrder = query.NaturalOrder(entry.Name) + " " + node.UUID
	}

	properties := redact.Object(node.Properties, secrets...)
	addMembers(entry.Members, model.ExtraPrefix, redact.Object(node.Extra, secrets...), maxMembers)
	addMembers(entry.Members, model.PropertiesPrefix, withCapabilitiesApart(properties), len(entry.Members)+maxMembers)
	for name, value := range entry.Members {
		entry.Orders[name] = query.NaturalOrder(strings.Join(textsOf(value), " "))
	}
	addMembers(entry.Settings, model.SettingPrefix, redact.Object(settingsIn(sources.BIOS), secrets...), maxSettings)

	found := inventoryIn(sources.Inventory)
	addHardware(&entry, node, properties, found)
	addFirmware(&entry, sources.Firmware, found)
	addIdentifiers(&entry, sources, found)
	return entry
}

// clean gives a text the form that a query's value has, and that PostgreSQL can store.
func clean(text string) string {
	text = text[:min(len(text), query.MaxValueSize)]
	return query.Plain(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", " "), ""))
}

// addMembers flattens an object, as extra.site.rack, until the result has limit members.
func addMembers(into model.Object, prefix string, object model.Object, limit int) {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if len(into) >= limit {
			return
		}
		name := prefix + query.MemberName(clean(key))
		switch value := object[key].(type) {
		case model.Object:
			if strings.Count(prefix, ".") < maxDepth {
				addMembers(into, name+".", value, limit)
			}
		case []any:
			var items []any
			for _, item := range value[:min(len(value), maxItems)] {
				if item = scalar(item); item != nil {
					items = append(items, item)
				}
			}
			if items != nil {
				into[name] = items
			}
		default:
			if value = scalar(value); value != nil {
				into[name] = value
			}
		}
	}
}

// scalar returns a text, number or boolean as it is indexed, and nil for an empty text or anything else.
func scalar(value any) any {
	switch value := value.(type) {
	case bool:
		return value
	case json.Number:
		// A float64 holds 15 digits, and PostgreSQL refuses a huge exponent.
		if len(value) <= 15 && !strings.ContainsAny(string(value), "eE") {
			return value
		}
		return clean(string(value))
	case string:
		if value = clean(value); value != "" {
			return value
		}
	}
	return nil
}

// withCapabilitiesApart makes "boot_mode:uefi,a:b" searchable as properties.capabilities.boot_mode too.
func withCapabilitiesApart(properties model.Object) model.Object {
	apart := maps.Clone(properties)
	for pair := range strings.SplitSeq(model.Text(properties, "capabilities"), ",") {
		if name, value, found := strings.Cut(pair, ":"); found && !redact.NamesSecret(name) {
			apart["capabilities."+strings.TrimSpace(name)] = value
		}
	}
	return apart
}

func settingsIn(content json.RawMessage) model.Object {
	var settings []struct{ Name, Value string }
	_ = json.Unmarshal(content, &settings) // It keeps the members that have the right type.
	object := model.Object{}
	for _, setting := range settings[:min(len(settings), maxSettings)] {
		object[setting.Name] = setting.Value
	}
	return object
}

func addIdentifiers(entry *model.SearchEntry, sources *model.SearchSources, found inventory) {
	node := &sources.Node
	uuids := []string{node.UUID, string(found.SystemVendor.UUID)}
	if node.InstanceUUID != nil {
		uuids = append(uuids, *node.InstanceUUID)
	}
	entry.UUIDs = spelt(uuids, query.SpellUUID)

	macs := slices.Clone(sources.MACs)
	for _, nic := range found.Interfaces {
		macs = append(macs, query.Lower(string(nic.MAC)))
	}
	macs = distinct(slices.DeleteFunc(macs, func(mac string) bool { return strings.Trim(mac, "0:") == "" }))
	setList(entry.Hardware, query.MAC, macs)
	entry.MACs = spelt(macs, func(mac string) string { return cmp.Or(query.SpellMAC(mac), query.SpellSerial(mac)) })

	var hosts, spellings []string
	for i, bmc := range bmcsOf(node, found) {
		if i == 0 {
			entry.Hardware[query.BMC], entry.Orders[query.BMC] = bmc.shown, query.NaturalOrder(bmc.shown)
		}
		hosts, spellings = append(hosts, bmc.Host), append(spellings, bmc.Spelling())
	}
	entry.Hosts, entry.Addresses = spelt(hosts, query.Lower), spelt(spellings, query.Lower)
}

// spelt lists each spelling of some items with a space on both sides, or is empty.
func spelt(items []string, spellings ...func(string) string) string {
	var list []string
	for _, spell := range spellings {
		for _, item := range items {
			list = append(list, spell(item))
		}
	}
	if list = distinct(list); len(list) == 0 {
		return ""
	}
	return " " + strings.Join(list, " ") + " "
}

// distinct drops empty and repeated texts, and those beyond a limit.
func distinct(texts []string) []string {
	var kept []string
	for _, text := range texts[:min(len(texts), 2*maxItems)] {
		if text != "" && !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}

type bmcAddress struct {
	query.Address
	// shown has a port only if the node gives one.
	shown string
}

var defaultPorts = map[string]string{"ipmi": "623", "redfish": "443"}

// bmcsOf lists the addresses in driver_info, the driver's own first, and then the one that an agent reported.
func bmcsOf(node *model.Node, found inventory) []bmcAddress {
	var bmcs []bmcAddress
	add := func(address query.Address, defaultPort string) {
		if shown := address.String(); address.Host != "" && address.Host != "0.0.0.0" {
			address.Port = cmp.Or(address.Port, defaultPort)
			bmcs = append(bmcs, bmcAddress{address, shown})
		}
	}
	info := func(key string) string {
		text := strings.Join(textsOf(node.DriverInfo[key]), "")
		return clean(text[strings.LastIndex(text, "@")+1:]) // A login goes before the text is cut.
	}
	for _, protocol := range distinct([]string{node.Driver, "redfish", "ipmi"}) {
		address := query.ReadAddress(info(protocol + "_address"))
		address.Port = cmp.Or(address.Port, info(protocol+"_port"))
		address.Path = cmp.Or(query.ReadAddress("host/"+info(protocol+"_system_id")).Path, address.Path)
		if address.Scheme == "http" {
			add(address, "80")
		} else {
			add(address, defaultPorts[protocol])
		}
	}
	add(query.ReadAddress(string(found.BMCAddress)), "")
	return bmcs
}
