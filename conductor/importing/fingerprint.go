package importing

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"time"

	"unironic/conductor/plan"
	"unironic/db"
	"unironic/db/model"
	"unironic/internal/redact"
)

// fingerprint hashes what a client can change of a node and its parts. It leaves out secrets and what a poll changes.
// Fingerprints are stored, so the result for a given node must never change.
func fingerprint(node *model.Node, parts db.NodeParts) (string, error) {
	n := node.Clone()
	n.MaintenanceCause, n.ProvisionUpdatedAt, n.InUseSince, n.LastError = nil, nil, nil, ""
	n.Power, n.Health, n.BootMode, n.SecureBoot, n.MachineIdentities, n.Learned = "", "", "", nil, nil, model.Learned{}
	delete(n.Properties, "vendor")
	if n.Fault == model.PowerFailure {
		n.Maintenance, n.MaintenanceReason, n.Fault = false, nil, model.NoFault
	}
	n.DriverInfo, n.InstanceInfo = withoutSecrets(n.DriverInfo), withoutSecrets(n.InstanceInfo)
	redact.DropMasked(n.DriverInfo)
	delete(n.DriverInfo, plan.AwaitedKey)
	slices.Sort(n.Traits)
	for _, at := range []**time.Time{&n.InspectionStartedAt, &n.InspectionFinishedAt} {
		if *at != nil {
			*at = new((*at).UTC())
		}
	}

	byUUID := map[string]any{"node": n}
	for _, group := range parts.Portgroups {
		byUUID["portgroup "+group.UUID] = group
	}
	for _, port := range parts.Ports {
		byUUID["port "+port.UUID] = port
	}
	for _, connector := range parts.Connectors {
		byUUID["connector "+connector.UUID] = connector
	}
	for _, target := range parts.Targets {
		masked := *target
		masked.Properties = withoutSecrets(target.Properties)
		byUUID["target "+target.UUID] = masked
	}
	for _, allocation := range parts.Allocations {
		byUUID["allocation "+allocation.UUID] = allocation
	}
	encoded, err := json.Marshal(byUUID)
	var items map[string]model.Object
	if err == nil {
		err = model.Decode(encoded, &items)
	}
	if err != nil {
		return "", err
	}
	ignored := []string{"ID", "NodeID", "NodeUUID", "CreatedAt", "UpdatedAt", "Agent", "StateCause"}
	for _, item := range items {
		maps.DeleteFunc(item, func(name string, value any) bool {
			return model.IsEmpty(value) || slices.Contains(ignored, name)
		})
	}
	encoded, err = json.Marshal(items)
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:]), err
}

var urlPassword = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]*(@)`)

// withoutSecrets returns what a fingerprint covers of an object. It is part of the stored format, so it does not follow
// what package redact learns.
func withoutSecrets(object model.Object) model.Object {
	object = model.CloneObject(object)
	dropURLPasswords(object)
	return redact.AsIronic(object)
}

func dropURLPasswords(value any) any {
	switch value := value.(type) {
	case model.Object:
		for key, member := range value {
			value[key] = dropURLPasswords(member)
		}
	case []any:
		for i, item := range value {
			value[i] = dropURLPasswords(item)
		}
	case string:
		return urlPassword.ReplaceAllString(value, "${1}"+redact.Mask+"${2}")
	}
	return value
}
