package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	enrolRequestTimeout = 30 * time.Second
	enrolPollInterval   = 250 * time.Millisecond
	enrolAtOnce         = 16
	largestEnrolAnswer  = 1 << 20
)

var errRouteOrNodeMissing = errors.New("404 Not Found")

// enroller makes a simulated rack's machines available through the API. It
// sends verbs only to nodes that have the rack's own BMC addresses.
type enroller struct {
	base   string
	login  *url.Userinfo
	client http.Client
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

func newEnroller(apiURL string) (*enroller, error) {
	parsed, err := url.Parse(strings.TrimSpace(apiURL))
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" || parsed.RawQuery != "" {
		return nil, errors.New("--enrol-at: give a URL such as http://127.0.0.1:6385 or https://USER:PASSWORD@HOST:6385")
	}
	e := &enroller{login: parsed.User, client: http.Client{Timeout: enrolRequestTimeout}}
	parsed.User = nil
	e.base, err = cleanURL("--enrol-at", parsed.String())
	return e, err
}

func (e *enroller) enrolRack(ctx context.Context, listing rackListing) error {
	defer e.client.CloseIdleConnections()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(enrolAtOnce)
	for _, machine := range listing.Nodes {
		group.Go(func() error {
			if err := e.enrol(ctx, machine, listing.Images["disk"]); err != nil {
				return fmt.Errorf("enrol %s at %s: %w", machine.Name, e.base, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (e *enroller) enrol(ctx context.Context, machine simNode, disk simFile) error {
	var node enrolledNode
	err := e.call(ctx, http.MethodGet, "/nodes/"+machine.Name, nil, &node)
	if errors.Is(err, errRouteOrNodeMissing) {
		err = e.call(ctx, http.MethodPost, "/nodes", map[string]any{
			"name": machine.Name, "driver": machine.Driver, "boot_interface": machine.BootInterface, "driver_info": machine.DriverInfo,
			"instance_info": map[string]string{"image_source": disk.URL, "image_checksum": disk.SHA256, "image_disk_format": "raw"},
		}, &node)
	}
	switch {
	case err != nil:
		return err
	case node.DriverInfo.Address != machine.DriverInfo["redfish_address"]:
		return errors.New("a node of that name has another BMC address: delete it, or give the --first-port that it was enrolled with")
	case node.State != "enroll":
		return nil // someone has taken it further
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
		Ports []simPort `json:"ports"`
	}
	if err := e.call(ctx, http.MethodGet, "/nodes/"+uuid+"/ports", nil, &listed); err != nil || len(listed.Ports) > 0 {
		return err
	}
	return e.call(ctx, http.MethodPost, "/ports", map[string]string{"node_uuid": uuid, "address": mac}, nil)
}

// provision has no deadline of its own: the server times each step out.
func (e *enroller) provision(ctx context.Context, uuid, verb, want string) error {
	if err := e.call(ctx, http.MethodPut, "/nodes/"+uuid+"/states/provision", map[string]string{"target": verb}, nil); err != nil {
		return err
	}
	for {
		var node enrolledNode
		switch err := e.call(ctx, http.MethodGet, "/nodes/"+uuid, nil, &node); {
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

func (e *enroller) call(ctx context.Context, method, path string, body, answer any) error {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, e.base+"/v1"+path, &encoded)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "unironic-sim")
	request.Header.Set("X-OpenStack-Ironic-API-Version", "1.31") // the first with boot_interface
	if e.login != nil {
		password, _ := e.login.Password()
		request.SetBasicAuth(e.login.Username(), password)
	}
	response, err := e.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s /v1%s: %w", method, path, errRouteOrNodeMissing)
	case response.StatusCode >= http.StatusMultipleChoices:
		words, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return fmt.Errorf("%s /v1%s: %s: %s", method, path, response.Status, bytes.TrimSpace(words))
	case answer == nil:
		return nil
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, largestEnrolAnswer)).Decode(answer); err != nil {
		return fmt.Errorf("read the answer to %s /v1%s: %w", method, path, err)
	}
	return nil
}
