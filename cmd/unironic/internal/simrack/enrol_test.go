package simrack

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"unironic/cmd/unironic/internal/client"
	"unironic/cmd/unironic/internal/serve"
	"unironic/drivers/sim"
)

// serveForEnrolment returns the address of a whole service whose one login is admin:letmein.
func serveForEnrolment(t *testing.T) string {
	hash, err := bcrypt.GenerateFromPassword([]byte("letmein"), bcrypt.MinCost)
	require.NoError(t, err)
	folder := t.TempDir()
	htpasswd := filepath.Join(folder, "htpasswd")
	require.NoError(t, os.WriteFile(htpasswd, append([]byte("admin:"), hash...), 0o600))
	var options serve.Options
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	options.Register(flags)
	require.NoError(t, flags.Parse([]string{
		"--data-dir", folder, "--listen", "127.0.0.1:0", "--boot-listen", "127.0.0.1:0", "--htpasswd-file", htpasswd,
		"--log-level", "error",
	}))
	require.NoError(t, options.Check(flags))
	service, err := serve.Open(t.Context(), &options)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	ended := make(chan error)
	go func() { ended <- service.Run(ctx, nil) }()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-ended)
		assert.NoError(t, service.Close())
	})
	return strings.TrimPrefix(service.APIURL(), "http://")
}

func TestEnrolmentIsSafeToRepeatAndLeavesOtherNodesAlone(t *testing.T) {
	t.Parallel()
	address := serveForEnrolment(t)
	newRack := func() Listing {
		rack, err := sim.Start(sim.Config{Machines: 2})
		require.NoError(t, err)
		t.Cleanup(rack.Close)
		return List(rack)
	}
	listing := newRack()
	api, err := newEnroller(" http://admin:letmein@"+address+"/v1/ ", client.Cloud{})
	require.NoError(t, err)
	show := func(name string) (node enrolledNode) {
		require.NoError(t, api.Do(t.Context(), http.MethodGet, "/v1/nodes/"+name, nil, &node))
		return node
	}

	// An earlier run got as far as making the second node.
	halfway := listing.Nodes[1]
	require.NoError(t, api.Do(t.Context(), http.MethodPost, "/v1/nodes", map[string]any{
		"name": halfway.Name, "driver": halfway.Driver, "boot_interface": halfway.BootInterface,
		"driver_info": halfway.DriverInfo,
	}, nil))
	require.ErrorContains(t, api.enrolRack(t.Context(), Listing{Nodes: newRack().Nodes[1:]}), "another BMC address")
	require.Equal(t, "enroll", show("sim-02").State)

	require.NoError(t, api.enrolRack(t.Context(), listing))
	assert.Equal(t, "available", show("sim-02").State)
	require.NoError(t, api.provision(t.Context(), "sim-01", "active", "active"))
	require.NoError(t, api.provision(t.Context(), "sim-02", "manage", "manageable"))

	require.NoError(t, api.enrolRack(t.Context(), listing))
	assert.Equal(t, "active", show("sim-01").State)
	assert.Equal(t, "manageable", show("sim-02").State)

	stranger, err := newEnroller("http://admin:wrong-guess@"+address, client.Cloud{})
	require.NoError(t, err)
	err = stranger.enrolRack(t.Context(), listing)
	require.Equal(t, http.StatusUnauthorized, client.Status(err))
	assert.NotContains(t, err.Error(), "wrong-guess")
}

func TestEnrolmentNamesABadURLWithoutRepeatingIt(t *testing.T) {
	t.Parallel()
	for _, given := range []string{"ftp://127.0.0.1", "http://admin:hunter2@", "http://admin:hunter2@127.0.0.1/?a=b"} {
		_, err := newEnroller(given, client.Cloud{})
		require.ErrorContains(t, err, "--enrol-at: ")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestEnrolmentTakesTheLoginOfTheVariables(t *testing.T) {
	t.Setenv("OS_AUTH_TYPE", "http_basic")
	t.Setenv("OS_USERNAME", "ops")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, _, _ := r.BasicAuth()
		_, _ = w.Write([]byte(`"` + user + `"`))
	}))
	defer server.Close()
	api, err := newEnroller(server.URL, client.Cloud{})
	require.NoError(t, err)
	defer api.Close()
	var user string
	require.NoError(t, api.Get(t.Context(), "/", &user))
	assert.Equal(t, "ops", user)
}
