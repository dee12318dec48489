package importer

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"unironic/cmd/unironic/internal/client"
	"unironic/db/model"
)

// server is one side of an import, with the API version agreed for it.
type server struct {
	*client.Client
	minor int
}

// connect picks the server's newest API version, up to limit. Its request also checks the login.
func connect(ctx context.Context, api *client.Client, limit int) (server, error) {
	response, err := api.Open(ctx, "/v1/nodes?limit=1", http.Header{"Accept": {"application/json"}})
	if err != nil {
		return server{}, err
	}
	defer response.Body.Close()
	var minor int
	if _, err := fmt.Sscanf(response.Header.Get("X-OpenStack-Ironic-API-Maximum-Version"), "1.%d", &minor); err != nil {
		return server{}, fmt.Errorf("%s names no version of the bare metal API; check the URL", api.URL())
	}
	minor = min(minor, limit)
	return server{api.WithVersion(fmt.Sprintf("1.%d", minor)), minor}, nil
}

// kind is one of the resources that Ironic lists.
type kind struct {
	// name is its key in a page of the list, and words is its name in the report.
	name, words string
	path        string
	since       int
}

var (
	nodes       = kind{"nodes", "nodes", "/v1/nodes/detail?", 1}
	ports       = kind{"ports", "ports", "/v1/ports/detail?", 1}
	portgroups  = kind{"portgroups", "port groups", "/v1/portgroups/detail?", 23}
	connectors  = kind{"connectors", "volume connectors", "/v1/volume/connectors?detail=true&", 32}
	targets     = kind{"targets", "volume targets", "/v1/volume/targets?detail=true&", 32}
	chassis     = kind{"chassis", "chassis", "/v1/chassis/detail?", 1}
	allocations = kind{"allocations", "allocations", "/v1/allocations?", 52}
	templates   = kind{"deploy_templates", "deploy templates", "/v1/deploy_templates?detail=true&", 55}
	runbooks    = kind{"runbooks", "runbooks", "/v1/runbooks?detail=true&", 92}
	rules       = kind{"inspection_rules", "inspection rules", "/v1/inspection_rules?detail=true&", 96}
)

const (
	inventorySince = 81
	childrenSince  = 83
	pageSize       = 200
)

// list pages by marker until a page is empty. It ignores Ironic's next link, which may name another host, drops the
// filters, and is missing when access rules have removed items from the page.
func (s server) list(ctx context.Context, k kind, progress func(int)) ([]model.Object, error) {
	if s.minor < k.since {
		return nil, nil
	}
	query := url.Values{"limit": {fmt.Sprint(pageSize)}}
	if k.name == nodes.name && s.minor >= childrenSince {
		query.Set("include_children", "true")
	}
	var items []model.Object
	for seen := map[string]bool{}; ; progress(len(items)) {
		var page model.Object
		if err := s.Get(ctx, k.path+query.Encode(), &page); err != nil {
			return nil, fmt.Errorf("list the %s: %w", k.words, err)
		}
		listed, isList := page[k.name].([]any)
		if !isList {
			return nil, fmt.Errorf("list the %s: the answer of %s has none; check the URL", k.words, s.URL())
		} else if len(listed) == 0 {
			return items, nil
		}
		for _, value := range listed {
			item, _ := value.(model.Object)
			uuid := model.Text(item, "uuid")
			if uuid == "" || seen[uuid] {
				return nil, fmt.Errorf("list the %s: %s gave an item twice, or one without a UUID", k.words, s.URL())
			}
			items, seen[uuid] = append(items, item), true
			query.Set("marker", uuid)
		}
	}
}

// inventory is nil for a node that has none.
func (s server) inventory(ctx context.Context, uuid string) (report model.Object, err error) {
	if s.minor < inventorySince {
		return nil, nil
	}
	err = s.Get(ctx, "/v1/nodes/"+url.PathEscape(uuid)+"/inventory", &report)
	_, isObject := report["inventory"].(model.Object)
	if client.Status(err) == http.StatusNotFound || err == nil && !isObject {
		return nil, nil
	}
	return report, err
}

func label(item model.Object) string {
	if name := strings.TrimSpace(model.Text(item, "name")); name != "" {
		return name
	}
	return model.Text(item, "uuid")
}
