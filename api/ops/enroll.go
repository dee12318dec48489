package ops

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/conductor/intake"
	"unironic/db/model"
	"unironic/drivers/registry"
	"unironic/internal/access"
	"unironic/internal/boolean"
)

const maxEnrolledPorts = 256

var (
	enrollmentBody = rest.ObjectOf(rest.Members{"node": rest.AnyObject, "ports": objects}, "node")
	// alsoEnrolled are the fields that an enrollment may give, though a creation may not.
	alsoEnrolled = rest.Members{"traits": rest.ListOf(0, v1.TraitName), "maintenance_reason": rest.AnyText}
)

func (h *Handlers) enrollRoute() rest.Route {
	return rest.Route{
		Method: http.MethodPost, Pattern: "/unironic/enroll", Rule: access.CreateNode,
		Status: http.StatusOK, Document: true, Args: rest.Members{"dry_run": rest.LooseBool}, Handle: h.enroll,
	}
}

func (h *Handlers) enroll(r *rest.Request) (any, error) {
	checked, err := enrollmentBody("body", r.Body)
	if err != nil {
		return nil, err
	}
	body := checked.(model.Object)
	given := body["node"].(model.Object)
	wanted := intake.Enrollment{DryRun: r.Args.Flag("dry_run")}
	if wanted.Node, err = readEnrolledNode(r, given); err != nil {
		return nil, err
	}
	if wanted.Ports, err = readEnrolledPorts(r, rest.ListOfType[model.Object](body["ports"])); err != nil {
		return nil, err
	}
	result, err := h.intake.Enroll(r.Ctx, wanted, r.Caller())
	if err != nil {
		return nil, err
	}
	var differences []string
	if !result.Created {
		differences = append(differingFields(r, given, wanted.Node, result), result.Missing...)
	}
	n := result.Node
	return model.Object{
		"created": result.Created, "uuid": n.UUID, "name": v1.NodeForm.Field("name").Value.Get(r, n),
		"provision_state": string(n.State), "maintenance": n.Maintenance,
		"added": rest.AnyList(result.Added), "differences": rest.AnyList(differences),
	}, nil
}

func readEnrolledNode(r *rest.Request, given model.Object) (*model.Node, error) {
	creation := maps.Clone(given)
	maps.DeleteFunc(creation, func(name string, _ any) bool { return alsoEnrolled[name] != nil })
	n, err := v1.NodeForm.ReadNew(r, creation)
	if err != nil {
		return nil, err
	}
	if err := putFields(&v1.NodeForm, n, given, alsoEnrolled); err != nil {
		return nil, err
	}
	if n.MaintenanceReason != nil && !n.Maintenance {
		return nil, rest.Invalid("maintenance_reason needs maintenance to be true.")
	}
	n.State = model.Enroll
	n.Owner, err = r.OwnerOfNew(n.Owner, model.Invalid)
	return n, err
}

func readEnrolledPorts(r *rest.Request, given []model.Object) (ports []*model.Port, _ error) {
	if len(given) > maxEnrolledPorts {
		return nil, rest.Invalid("There are %d ports; the most is %d.", len(given), maxEnrolledPorts)
	}
	for i, fields := range given {
		fields = maps.Clone(fields)
		fields["node_uuid"] = uuid.Nil.String() // The form requires one, and intake replaces it.
		port, err := v1.PortForm.ReadNew(r, fields)
		if err != nil {
			return nil, rest.Invalid("Port %d: %v", i+1, err)
		}
		ports = append(ports, port)
	}
	return ports, nil
}

// differingFields names the given fields, or the members of them, in which the stored node differs. Only a caller who
// could have a stored secret sent anywhere may learn whether a guess at it is right.
func differingFields(r *rest.Request, given model.Object, wanted *model.Node, stored intake.Enrolled) (paths []string) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		field := v1.NodeForm.Field(name)
		if name != "traits" && (!field.Secret || r.Rights.MayEverywhere(access.Reach)) {
			paths = append(paths, differing(name, field.Value.Get(r, wanted), field.Value.Get(r, stored.Node))...)
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		key, inDriverInfo := strings.CutPrefix(path, "driver_info.")
		return stored.SameBMC && inDriverInfo && registry.LocatesMachine(key)
	})
}

// differing ignores the members that only the stored value has, and takes "8" for 8 and "False" for false.
func differing(path string, wanted, stored any) (paths []string) {
	if members, isObject := wanted.(model.Object); isObject {
		storedMembers, _ := stored.(model.Object)
		for _, key := range slices.Sorted(maps.Keys(members)) {
			paths = append(paths, differing(path+"."+model.Brief(key), members[key], storedMembers[key])...)
		}
		return paths
	}
	if _, isFlag := stored.(bool); isFlag {
		if flag, ok := boolean.Parse(wanted); ok {
			wanted = flag
		}
	}
	if fmt.Sprint(wanted) != fmt.Sprint(stored) {
		return []string{path}
	}
	return nil
}
