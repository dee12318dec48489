package dbtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/log"
	"github.com/testcontainers/testcontainers-go/modules/postgres"
	"github.com/testcontainers/testcontainers-go/wait"
)

const (
	// defaultImage is no newer than Debian 12's pg_dump, which some tests run against it.
	defaultImage   = "postgres:15"
	containerPort  = "5432/tcp"
	enginePatience = 5 * time.Second
)

// untilInputEnds does the work of testcontainers' reaper, which would need another image: the
// container's input ends however the test binary dies, and the engine then removes it.
const untilInputEnds = `trap 'exit 1' TERM; { docker-entrypoint.sh "$@"; kill $$; } & read -r _`

var errNoEngine = errors.New("no Docker engine to use")

// containerServer is a PostgreSQL in a container that does not outlive this process.
type containerServer struct {
	url      string
	engine   *testcontainers.DockerClient
	id       string
	lifeline net.Conn
}

func startContainer() (*containerServer, error) {
	image := cmp.Or(os.Getenv("UNIRONIC_TEST_POSTGRES_IMAGE"), defaultImage)
	if image == "none" {
		return nil, errNoEngine
	}
	if err := os.Setenv("TESTCONTAINERS_RYUK_DISABLED", "true"); err != nil {
		return nil, err
	}
	log.SetDefault(log.NewNoopLogger())

	asking, cancel := context.WithTimeout(context.Background(), enginePatience)
	defer cancel()
	engine, err := testcontainers.NewDockerClientWithOpts(asking)
	if err != nil {
		return nil, errNoEngine
	}
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	s := &containerServer{engine: engine}
	if err = s.supply(ctx, image); err == nil {
		err = s.run(ctx, image)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", image, errors.Join(err, s.Stop()))
	}
	return s, nil
}

// supply pulls once, where testcontainers would keep trying on a host without a network.
func (s *containerServer) supply(ctx context.Context, image string) error {
	if _, err := s.engine.ImageInspect(ctx, image); err == nil {
		return nil
	}
	pull, err := s.engine.ImagePull(ctx, image, client.ImagePullOptions{})
	if err != nil {
		return err
	}
	defer pull.Close()
	return pull.Wait(ctx)
}

func (s *containerServer) run(ctx context.Context, image string) error {
	password := rand.Text()
	running, err := postgres.Run(ctx, image,
		postgres.WithPassword(password),
		// The settings that db/local gives a disposable server.
		testcontainers.WithEnv(map[string]string{"POSTGRES_INITDB_ARGS": "--encoding UTF8 --locale C --no-sync"}),
		testcontainers.WithCmd("postgres", "-c", "fsync=off", "-c", "full_page_writes=off", "-c", "max_connections=300",
			"-c", "jit=off"),
		testcontainers.WithEntrypoint("sh", "-c", untilInputEnds, "dbtest"),
		testcontainers.WithConfigModifier(func(config *container.Config) {
			config.OpenStdin, config.StdinOnce = true, true
		}),
		testcontainers.WithHostConfigModifier(func(host *container.HostConfig) {
			host.AutoRemove = true
			host.PortBindings = network.PortMap{
				network.MustParsePort(containerPort): {{HostIP: netip.MustParseAddr("127.0.0.1")}},
			}
		}),
		testcontainers.WithAdditionalLifecycleHooks(testcontainers.ContainerLifecycleHooks{PreStarts: []testcontainers.ContainerHook{s.holdInput}}),
		// The first server to say so only sets the database up.
		testcontainers.WithWaitStrategy(wait.ForLog("ready to accept connections").WithOccurrence(2)),
	)
	if err != nil {
		return err
	}
	port, err := running.MappedPort(ctx, containerPort)
	if err != nil {
		return err
	}
	s.url = fmt.Sprintf("postgres://postgres:%s@127.0.0.1:%s/postgres?sslmode=disable", password, port.Port())
	// An engine on another host publishes the port out of our reach.
	return execute(s.url, "SELECT 1")
}

func (s *containerServer) holdInput(ctx context.Context, created testcontainers.Container) error {
	s.id = created.GetContainerID()
	attached, err := s.engine.ContainerAttach(ctx, s.id, client.ContainerAttachOptions{Stream: true, Stdin: true})
	s.lifeline = attached.Conn
	return err
}

func (s *containerServer) URL() string { return s.url }

// Stop removes the container and its data.
func (s *containerServer) Stop() error {
	defer s.engine.Close()
	if s.id == "" {
		return nil
	}
	if s.lifeline != nil {
		defer s.lifeline.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), serverTimeout)
	defer cancel()
	_, err := s.engine.ContainerRemove(ctx, s.id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	return err
}
