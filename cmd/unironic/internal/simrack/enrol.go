package simrack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"unironic/cmd/unironic/internal/client"
)

const (
	enrolPollInterval = 250 * time.Millisecond
	enrolAtOnce       = 16
)

// enroller makes a simulated rack's machines available through the API. It
// sends verbs only to nodes that have the rack's own BMC addresses.
type enroller struct {
	*client.Client
}

type enrolledNode struct {
	UUID       string `json:"uuid"`
	State      string `json:"provision_state"`
	Target     string `json:"target_provision_state"`
	LastError  string `json:"last_error"`
	DriverInfo struct {
		Address string `json:"redfish_address"`
	} `json:"driver_info"`
}

func newEnroller(apiURL string, cloud client.Cloud) (*enroller, error) {
	config, err := cloud.Complete(client.FromEnvironment(apiURL))
	if err != nil {
		return nil, err
	}
	config.UserAgent = "unironic-sim"
	client, err := client.New(config)
	if err != nil {
		return nil, fmt.Errorf("--enrol-at: %w", err)
	}
	return &enroller{client}, nil
}

func (e *enroller) enrolRack(ctx context.Context, listing Listing) error {
	defer e.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(enrolAtOnce)
	for _, machine := range listing.Nodes {
		group.Go(func() error {
			if err := e.enrol(ctx, machine, listing.Images["disk"]); err != nil {
				return fmt.Errorf("enrol %s at %s: %w", machine.Name, e.URL(), err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (e *enroller) enrol(ctx context.Context, machine Node, disk File) error {
	var node enrolledNode
	err := e.Do(ctx, http.MethodGet, "/v1/nodes/"+machine.Name, nil, &node)
	if client.Status(err) == http.StatusNotFound {
		err = e.Do(ctx, http.MethodPost, "/v1/nodes", map[string]any{
			"name": machine.Name, "driver": machine.Driver, "boot_interface": machine.BootInterface,
			"driver_info": machine.DriverInfo,
			"instance_info": map[string]string{
				"image_source": disk.URL, "image_checksum": disk.SHA256, "image_disk_format": "raw",
			},
		}, &node)
	}
	switch {
	case err != nil:
		return err
	case node.DriverInfo.Address != machine.DriverInfo["redfish_address"]:
		return errors.New("a node of that name has another BMC address: delete it, " +
			"or give the --first-port that it was enrolled with")
	case node.State != "enroll":
		return nil // it was enrolled earlier, and may be in use
	}
	if err := e.ensurePort(ctx, node.UUID, machine.Ports[0].Address); err != nil {
		return err
	}
	if err := e.provision(ctx, node.UUID, "manage", "manageable"); err != nil {
		return err
	}
	return e.provision(ctx, node.UUID, "provide", "available")
}

func (e *enroller) ensurePort(ctx context.Context, uuid, mac string) error {
	var listed struct {
		Ports []Port `json:"ports"`
	}
	if err := e.Do(ctx, http.MethodGet, "/v1/nodes/"+uuid+"/ports", nil, &listed); err != nil || len(listed.Ports) > 0 {
		return err
	}
	return e.Do(ctx, http.MethodPost, "/v1/ports", map[string]string{"node_uuid": uuid, "address": mac}, nil)
}

// provision has no deadline of its own: the server times each step out.
func (e *enroller) provision(ctx context.Context, uuid, verb, want string) error {
	body := map[string]string{"target": verb}
	if err := e.Do(ctx, http.MethodPut, "/v1/nodes/"+uuid+"/states/provision", body, nil); err != nil {
		return err
	}
	for {
		var node enrolledNode
		switch err := e.Do(ctx, http.MethodGet, "/v1/nodes/"+uuid, nil, &node); {
		case err != nil:
			return err
		case node.State == want:
			return nil
		case node.LastError != "" || node.Target == "":
			return fmt.Errorf("%s ended in %q: %s", verb, node.State, node.LastError)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(enrolPollInterval):
		}
	}
}
