package intake

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/plan"
	"unironic/conductor/transition"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers/registry"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

type (
	obj   = model.Object
	tweak = func(*model.Node)
)

var (
	client = model.Actor{User: "alice", Client: "a test", RequestID: "req-1"}.Unlimited()
	serial atomic.Int64
)

// site is an Intake on a database of its own. Its conductor is alive and does no work, so what a request has stored
// stays as it is.
type site struct {
	*Intake
	t   *testing.T
	ctx context.Context
}

func newSite(t *testing.T) site {
	t.Parallel()
	in := New(Config{Store: dbtest.Store(t, dbtest.URL(t))})
	in.busyTimeout = 0
	_, err := in.store.RegisterConductor(t.Context(), "conductor", "", time.Hour)
	require.NoError(t, err)
	return site{in, t, t.Context()}
}

// runTable runs each case as a subtest, on one database.
func runTable[Case any](s site, cases map[string]Case, run func(site, Case)) {
	for name, test := range cases {
		s.t.Run(name, func(t *testing.T) { run(site{s.Intake, t, t.Context()}, test) })
	}
}

// node stores a manageable node of fake hardware, as the tweaks leave it.
func (s site) node(tweaks ...tweak) *model.Node {
	node := (&model.Node{State: model.Manageable, Driver: "fake-hardware", Interfaces: map[string]string{}}).Clone()
	all(tweaks...)(node)
	require.NoError(s.t, transition.CompleteInterfaces(node, nil))
	node.MachineIdentities = plan.ConfiguredIdentities(node)
	s.inTx(func(tx *db.Tx) error { return tx.CreateNode(s.ctx, node, client.Because("created", "For a test.")) })
	return s.reread(node)
}

func all(tweaks ...tweak) tweak {
	return func(node *model.Node) {
		for _, change := range tweaks {
			if change != nil {
				change(node)
			}
		}
	}
}

func in(state model.State) tweak { return func(n *model.Node) { n.State = state } }

func heading(state, target model.State) tweak {
	return func(n *model.Node) { n.State, n.TargetState = state, target }
}

func using(kind, name string) tweak     { return func(n *model.Node) { n.Interfaces[kind] = name } }
func withTraits(traits ...string) tweak { return func(n *model.Node) { n.Traits = traits } }
func ownedBy(owner string) tweak        { return func(n *model.Node) { n.Owner = &owner } }
func ofClass(class string) tweak        { return func(n *model.Node) { n.ResourceClass = &class } }
func named(name string) tweak           { return func(n *model.Node) { n.Name = &name } }

// withBMC makes a node of the first protocol that is built. Nothing connects to its address.
func withBMC(address string) tweak {
	return func(n *model.Node) {
		protocol := registry.Protocols()[0]
		n.Driver, n.DriverInfo = protocol.HardwareTypes[0].Name, obj{protocol.AddressKey(): address}
	}
}

func busy(n *model.Node)         { n.Busy = true }
func maintained(n *model.Node)   { n.Maintenance = true }
func protected(n *model.Node)    { n.Protected = true }
func poweredOff(n *model.Node)   { n.Power = model.PowerOff }
func withInstance(n *model.Node) { n.InstanceUUID = new(uuid.NewString()) }
func unserved(n *model.Node)     { n.ConductorGroup = "elsewhere" }

func powerFault(n *model.Node) {
	n.Maintenance, n.Fault, n.LastError = true, model.PowerFailure, transition.PowerFaultPrefix+"."
}

func newMAC() string {
	n := serial.Add(1)
	return fmt.Sprintf("52:54:00:00:%02x:%02x", n/256, n%256)
}

func (s site) inTx(do func(*db.Tx) error) {
	s.t.Helper()
	require.NoError(s.t, s.store.InTx(s.ctx, do))
}

func (s site) reread(node *model.Node) *model.Node {
	s.t.Helper()
	stored, err := s.store.NodeByID(s.ctx, node.ID)
	require.NoError(s.t, err)
	return stored
}

// insert stores an item without asking the rules.
func insert[T any](s site, table *db.Table[T], item *T) *T {
	s.t.Helper()
	s.inTx(func(tx *db.Tx) error { return table.Insert(s.ctx, tx, item) })
	return item
}

// stored returns an item as the database has it, or nil.
func stored[T any](s site, table *db.Table[T], item *T) *T {
	s.t.Helper()
	found, err := table.List(s.ctx, s.store, db.Page{}, db.Equal("id", table.Record(item).ID))
	require.NoError(s.t, err)
	return cmp.Or(found...)
}

func (s site) port(node *model.Node) *model.Port {
	return insert(s, db.Ports, &model.Port{NodeID: node.ID, Address: newMAC()})
}

func (s site) planOf(node *model.Node) *model.Plan {
	s.t.Helper()
	work, err := s.store.Plan(s.ctx, node.ID)
	require.NoError(s.t, err)
	return work
}

func (s site) givePlan(node *model.Node, work *model.Plan) {
	s.inTx(func(tx *db.Tx) error { return tx.TakeOver(node.ID, work) })
}

// codes lists the reason codes in a node's history, oldest first.
func (s site) codes(node *model.Node) (codes []string) {
	events, err := db.History.List(s.ctx, s.store, db.Page{}, db.Equal("node_id", node.ID))
	require.NoError(s.t, err)
	for _, event := range events {
		if !event.IsAudit() {
			codes = append(codes, event.Reason.Code)
		}
	}
	return codes
}

// setting is a patch that changes the named fields.
func setting[T any](change func(*T), fields ...string) Apply[T] {
	return func(item *T) (Fields, error) {
		change(item)
		return fieldSet(fields...), nil
	}
}

func fieldSet(names ...string) Fields {
	fields := Fields{}
	for _, name := range names {
		fields[name] = true
	}
	return fields
}

// refusal is a kind of refusal, and a part of its text. The zero value means success.
type refusal struct {
	kind model.RefusalKind
	text string
}

func isInvalid(text string) refusal  { return refusal{model.Invalid, text} }
func isConflict(text string) refusal { return refusal{model.Conflict, text} }
func isNotFound(text string) refusal { return refusal{model.NotFound, text} }

var (
	isAccepted = refusal{}
	isBusy     = refusal{model.Busy, "is locked by"}
	// errArgument stands for what the API has found wrong with a request.
	errArgument   = invalid("The argument is wrong.")
	isBadArgument = isInvalid("The argument is wrong.")
)

// expect checks a request's result, and reports whether the request was accepted.
func (s site) expect(want refusal, err error) bool {
	s.t.Helper()
	if want == isAccepted {
		require.NoError(s.t, err)
		return true
	}
	require.ErrorContains(s.t, err, want.text)
	require.True(s.t, model.Refused(err, want.kind), "want a refusal of kind %d, got %#v", want.kind, err)
	return false
}

// expectOn is expect for a request about a node, which a refusal must leave as it was.
func (s site) expectOn(before *model.Node, want refusal, err error) bool {
	s.t.Helper()
	accepted := s.expect(want, err)
	if !accepted {
		assert.Equal(s.t, before, s.reread(before), "a refused request changed the node")
	}
	return accepted
}
