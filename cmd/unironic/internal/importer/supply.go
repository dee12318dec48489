package importer

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"unironic/conductor/plan"
	"unironic/db/model"
)

// identifiersOf returns the values by which a passwords file may name a node.
func identifiersOf(node model.Object) (uuid, name, redfishAddress, ipmiAddress string) {
	info, _ := node["driver_info"].(model.Object)
	return model.Text(node, "uuid"), model.Text(node, "name"),
		model.Text(info, "redfish_address"), model.Text(info, "ipmi_address")
}

// supplyPasswords gives the target's nodes the passwords that they await, and replaces none. It
// needs nothing of the source, which may be gone by now.
func (r *run) supplyPasswords(ctx context.Context) error {
	brief := nodes
	brief.path = "/v1/nodes?fields=uuid,name,driver_info&"
	here, err := r.to.list(ctx, brief, func(done int) { r.Progress("Checking passwords", done, 0) })
	if err != nil {
		return err
	}
	for i, node := range here {
		password := r.Passwords.Find(identifiersOf(node))
		info, _ := node["driver_info"].(model.Object)
		key := model.Text(info, plan.AwaitedKey)
		if _, given := info[key]; key == "" || given {
			continue
		}
		if password == "" {
			r.report.awaiting = append(r.report.awaiting, label(node))
			continue
		}
		err := r.supply(ctx, model.Text(node, "uuid"), key, password)
		if reason, refused := refusalOf(err); refused {
			r.report.awaiting = append(r.report.awaiting, label(node))
			r.report.remark(true, nodes, label(node), "Its password was refused: "+reason)
		} else if err != nil {
			return fmt.Errorf("give node %s its password: %w", model.Text(node, "uuid"), err)
		} else {
			r.report.supplied++
		}
		r.Progress("Supplying passwords", i+1, len(here))
	}
	return nil
}

func (r *run) supply(ctx context.Context, uuid, key, password string) error {
	if r.DryRun {
		return nil
	}
	return r.to.Do(ctx, http.MethodPatch, "/v1/nodes/"+url.PathEscape(uuid), []model.Object{
		{"op": "add", "path": "/driver_info/" + key, "value": password},
		{"op": "remove", "path": "/driver_info/" + plan.AwaitedKey},
	}, nil)
}
