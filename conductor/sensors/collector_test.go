package sensors

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/sensors/series"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// fleet is a database, and BMCs that answer as a test says. A node's name is also its BMC's address.
type fleet struct {
	t     *testing.T
	url   string
	store *db.Store

	mu     sync.Mutex
	reads  map[string]int
	answer func(ctx context.Context, name, cache string) error
}

func newFleet(t *testing.T) *fleet {
	url := dbtest.URL(t)
	return &fleet{t: t, url: url, store: dbtest.Store(t, url), reads: map[string]int{}}
}

type bmc struct {
	drivers.Power
	*fleet
	name string
}

func (f *fleet) Connect(_ *registry.Protocol, info map[string]any) (drivers.Power, error) {
	return bmc{fleet: f, name: model.Text(info, "redfish_address")}, nil
}

func (b bmc) ReadSensors(ctx context.Context, cache string) (report drivers.SensorReport, err error) {
	b.mu.Lock()
	b.reads[b.name]++
	answer := b.answer
	b.mu.Unlock()
	if answer != nil {
		err = answer(ctx, b.name, cache)
	}
	if cache == "" {
		report.Cache = "records of " + b.name
	}
	report.Sensors = []drivers.Sensor{{Kind: drivers.SensorFan, ID: "1", Value: new(900.0), Unit: drivers.RPM}}
	return report, err
}

func (f *fleet) answerWith(answer func(ctx context.Context, name, cache string) error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.answer = answer
}

func (f *fleet) add(name string, changes ...func(*model.Node)) *model.Node {
	node := &model.Node{
		Name: &name, State: model.Active, Driver: "redfish", DriverInfo: model.Object{"redfish_address": name},
		Interfaces: map[string]string{"power": "redfish", "management": "redfish"},
	}
	for _, change := range changes {
		change(node)
	}
	require.NoError(f.t, f.store.InTx(f.t.Context(), func(tx *db.Tx) error {
		return tx.CreateNode(f.t.Context(), node, dbtest.Tester.Because("created", "A test needs it."))
	}))
	return node
}

func (f *fleet) collect(cfg Config) (stop func()) {
	cfg.Store, cfg.BMCs, cfg.Log, cfg.ClaimTTL = f.store, f, zerolog.Nop(), time.Hour
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { Collect(ctx, cfg) })
	f.t.Cleanup(running.Wait)
	return func() { cancel(); running.Wait() }
}

func (f *fleet) sql(statement string) { require.NoError(f.t, dbtest.Exec(f.t, f.url, statement)) }

func (f *fleet) readsOf(name string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.reads[name]
}

func (f *fleet) await(what string, done func() bool) {
	f.t.Helper()
	require.Eventually(f.t, done, 2*time.Minute, 10*time.Millisecond, what)
}

// awaitRounds waits until a node has been read some more times.
func (f *fleet) awaitRounds(name string, rounds int) {
	f.t.Helper()
	want := f.readsOf(name) + rounds
	f.await("readings of "+name, func() bool { return f.readsOf(name) >= want })
}

// shows has a line of metric and samples for each fresh series of a node.
func (f *fleet) shows(name string) (lines string) {
	batch, err := f.store.SensorSeriesAfter(f.t.Context(), string(series.Ours), model.SensorSeries{})
	assert.NoError(f.t, err)
	for _, found := range batch {
		if found.NodeName == name {
			lines += found.Metric + found.Samples
		}
	}
	return lines
}

var often = Config{Interval: 50 * time.Millisecond}

func TestWhoIsRead(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	inState := func(state model.State) func(*model.Node) { return func(n *model.Node) { n.State = state } }
	f.add("available", inState(model.Available))
	f.add("enroll", inState(model.Enroll))
	f.add("elsewhere", func(n *model.Node) { n.ConductorGroup = "other" })
	f.add("unmanaged", func(n *model.Node) { n.Interfaces["management"] = "noop" })
	f.sql(fmt.Sprintf(`UPDATE nodes SET maintenance = true, maintenance_cause = state_cause WHERE id = %d;
		UPDATE node_work SET poll_failures = 1 WHERE node_id = %d;
		UPDATE node_work SET plan = '\x00', due_at = now() WHERE node_id = %d`,
		f.add("maintenance").ID, f.add("unpolled").ID, f.add("busy").ID))
	f.add("active")
	f.add("dell", func(n *model.Node) { n.Interfaces["management"] = "idrac-redfish" })

	stop := f.collect(often)
	f.awaitRounds("active", 3)
	f.awaitRounds("dell", 1)
	stop()
	assert.Len(t, f.reads, 2)

	stop = f.collect(Config{Interval: often.Interval, Undeployed: true})
	f.awaitRounds("available", 3)
	stop()
	assert.Len(t, f.reads, 3)
}

func TestConductorsShareARoundAndBoundIt(t *testing.T) {
	t.Parallel()
	const nodes, atOnce = 12, 2
	f, release := newFleet(t), make(chan struct{})
	for i := range nodes {
		f.add(fmt.Sprint(i))
	}
	f.answerWith(func(ctx context.Context, _, _ string) error {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	begun := func() int { f.mu.Lock(); defer f.mu.Unlock(); return len(f.reads) }
	schedule := db.SensorSchedule{Interfaces: interfacesWithSensors(), Interval: time.Hour}
	require.NoError(t, f.store.ScheduleSensors(t.Context(), schedule))
	f.sql(`UPDATE sensor_reads SET due_at = now()`)

	hourly := Config{Interval: time.Hour, AtOnce: atOnce}
	stop := f.collect(hourly)
	f.await("the first conductor is full", func() bool { return begun() >= atOnce })
	stop() // It hands its nodes over at once.
	assert.Equal(t, atOnce, begun())
	clear(f.reads)

	f.collect(hourly)
	f.collect(hourly)
	f.await("both are full", func() bool { return begun() >= 2*atOnce })
	assert.Equal(t, 2*atOnce, begun())
	f.sql(`DO $$ BEGIN
		ASSERT NOT EXISTS (SELECT FROM node_work WHERE holder IS NOT NULL OR epoch > 0), 'a node was leased'; END $$`)
	close(release)
	for i := range nodes {
		f.await("a reading", func() bool { return f.shows(fmt.Sprint(i)) != "" })
	}
	for i := range nodes {
		assert.Equal(t, 1, f.readsOf(fmt.Sprint(i)))
	}
	f.sql(`DO $$ BEGIN ASSERT (SELECT min(due_at) > now() + '20 min' AND max(due_at) - min(due_at) > '40 min'
		FROM sensor_reads), 'the next round is not spread'; END $$`)
}

func TestReadingsGoStaleAndGoWithTheirNode(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.add("silent")
	deleted := f.add("deleted")
	f.collect(often)
	for _, name := range []string{"silent", "deleted"} {
		f.await("a reading", func() bool { return strings.Contains(f.shows(name), "} 900") })
	}
	f.answerWith(func(_ context.Context, name, cache string) error {
		assert.Equal(t, "records of "+name, cache)
		panic("an odd answer")
	})
	f.awaitRounds("silent", 2)
	require.NoError(t, dbtest.Change(t, f.store, deleted.ID, func(tx *db.Tx, node *model.Node) error {
		return tx.DeleteNode(t.Context(), node, dbtest.Tester.Because("deleted", "A test is done with it."))
	}))
	assert.Empty(t, f.shows("deleted"))
	f.answerWith(func(context.Context, string, string) error { return drivers.ErrUnreachable })
	f.await("only the failure is left", func() bool { return f.shows("silent") == "unironic_sensors_up} 0\n" })
}

func TestARefusedLoginIsNotRepeated(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.add("witness")
	f.add("polled")
	mixed := f.add("mixed", func(n *model.Node) { n.Interfaces["power"] = "ipmitool" })
	f.answerWith(func(_ context.Context, name, _ string) error {
		return map[bool]error{true: drivers.ErrCredentials}[name != "witness"]
	})
	f.collect(often)
	requireReads := func(polled, mixed int) {
		t.Helper()
		f.await("the logins", func() bool { return f.readsOf("polled") >= polled && f.readsOf("mixed") >= mixed })
		f.awaitRounds("witness", 4)
		require.Equal(t, []int{polled, mixed}, []int{f.readsOf("polled"), f.readsOf("mixed")})
	}
	requireReads(1, 1)

	f.sql(`UPDATE node_work SET poll_at = poll_at + '1 min'`) // A good poll proves only its own protocol's login.
	requireReads(2, 1)

	require.NoError(t, dbtest.Change(t, f.store, mixed.ID, func(tx *db.Tx, node *model.Node) error {
		node.DriverInfo = model.Object{"redfish_address": "mixed", "redfish_password": "another"}
		return tx.SaveNode(t.Context(), node, dbtest.Tester.Because("edited", "A test changed it."))
	}))
	requireReads(2, 2)
}

func TestASilentCollectorsClaimRunsOut(t *testing.T) {
	t.Parallel()
	f, ctx := newFleet(t), t.Context()
	f.add("node")
	schedule := db.SensorSchedule{Interfaces: interfacesWithSensors(), Interval: time.Hour}
	require.NoError(t, f.store.ScheduleSensors(ctx, schedule))
	claim := func() []*db.SensorClaim {
		claims, err := f.store.ClaimSensors(ctx, schedule, 1, time.Hour)
		require.NoError(t, err)
		return claims
	}
	f.sql(`UPDATE sensor_reads SET due_at = now()`)
	silent := claim()
	require.Len(t, silent, 1)
	require.Empty(t, claim())
	f.sql(`UPDATE sensor_reads SET claimed_until = now()`)
	require.Len(t, claim(), 1)

	held, err := f.store.RenewSensorClaims(ctx, silent, time.Hour)
	require.NoError(t, err)
	assert.Empty(t, held)
	late := db.SensorResult{Samples: series.Failure(), KeepFor: time.Hour}
	require.NoError(t, f.store.EndSensorRead(ctx, silent[0], late, time.Hour))
	assert.Empty(t, f.shows("node"))
}
