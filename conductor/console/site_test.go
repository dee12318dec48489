package console

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/drivers"
	"unironic/drivers/registry"
)

const (
	password = "the-BMC's-own-passw0rd"
	// patience only ends a test that would hang.
	patience = time.Minute
)

func TestMain(m *testing.M) {
	code := dbtest.Main(m)
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// fakeBMC hands each session's other end to the test.
type fakeBMC struct {
	sessions chan net.Conn

	mutex sync.Mutex
	// answer, if set, decides each login.
	answer    func(context.Context, drivers.HostKeyPins) error
	logins    int
	reclaimed []string
}

type fakeConsole struct {
	bmc  *fakeBMC
	pins drivers.HostKeyPins
}

type fakeSession struct {
	net.Conn
	id string
}

func (s fakeSession) SessionID() string { return s.id }

func (b *fakeBMC) Console(
	_ *registry.Protocol, _ map[string]any, pins drivers.HostKeyPins,
) (drivers.ConsoleReclaimer, error) {
	return fakeConsole{b, pins}, nil
}

func (c fakeConsole) OpenConsole(ctx context.Context) (io.ReadWriteCloser, error) {
	return c.ReclaimConsole(ctx, "")
}

func (c fakeConsole) ReclaimConsole(ctx context.Context, abandoned string) (drivers.ConsoleSession, error) {
	c.bmc.mutex.Lock()
	c.bmc.logins, c.bmc.reclaimed = c.bmc.logins+1, append(c.bmc.reclaimed, abandoned)
	answer, id := c.bmc.answer, fmt.Sprint("login-", c.bmc.logins)
	c.bmc.mutex.Unlock()
	if answer != nil {
		if err := answer(ctx, c.pins); err != nil {
			return nil, err
		}
	}
	ours, theirs := net.Pipe()
	_ = theirs.SetDeadline(time.Now().Add(patience))
	c.bmc.sessions <- theirs
	return fakeSession{ours, id}, nil
}

func (b *fakeBMC) answerBy(answer func(context.Context, drivers.HostKeyPins) error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.answer = answer
}

func (b *fakeBMC) answerWith(err error) {
	b.answerBy(func(context.Context, drivers.HostKeyPins) error { return err })
}

func (b *fakeBMC) loginCount() int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.logins
}

// site is a database with one node. Its keepers run as a conductor's would, and the test stands in for plans.
type site struct {
	*testing.T
	url     string
	store   *db.Store
	viewers *Viewers
	bmc     *fakeBMC
	config  Config
	nodeID  int64
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, url: dbtest.URL(t), bmc: &fakeBMC{sessions: make(chan net.Conn, 16)}}
	s.store = dbtest.Store(t, s.url)
	s.viewers, s.config = NewViewers(s.store), Config{BMCs: s.bmc}
	s.nodeID = s.addNode("machine-1", model.Available)
	return s
}

func (s *site) addNode(machine string, state model.State) int64 {
	node := &model.Node{
		State: state, Driver: "ipmi", Interfaces: map[string]string{"power": "ipmitool"},
		DriverInfo:        model.Object{"ipmi_address": "127.0.0.1", "ipmi_password": password},
		MachineIdentities: []string{"ipmi://" + machine + ":623"},
	}
	require.NoError(s, s.store.InTx(s.Context(), func(tx *db.Tx) error {
		return tx.CreateNode(s.Context(), node, dbtest.Tester.Because("created", "A test needs it."))
	}))
	return node.ID
}

// withNode returns the same site, with its methods acting on another node.
func (s *site) withNode(nodeID int64) *site {
	other := *s
	other.nodeID = nodeID
	return &other
}

type conductor struct {
	id     string
	stop   func()
	keeper *Keeper
}

func (s *site) startConductor(name, group string) conductor {
	return s.startConductorOn(s.store, name, group)
}

func (s *site) startConductorOn(store *db.Store, name, group string) conductor {
	id, err := store.RegisterConductor(s.Context(), name, group, time.Hour)
	require.NoError(s, err)
	keeper := NewKeeper(s.config, store, name, zerolog.New(failingLog{s.T}))
	keeper.firstPause, keeper.lookInterval = time.Millisecond, 50*time.Millisecond
	stopListening := start(func(ctx context.Context) {
		store.Listen(ctx, func(signal db.Signal) {
			if news, nodeID, ok := signal.Console(); ok {
				keeper.Hear(news, nodeID)
			}
		})
	})
	stop := start(func(ctx context.Context) { keeper.Run(ctx, id) })
	s.Cleanup(stopListening)
	s.Cleanup(stop)
	return conductor{id, stop, keeper}
}

// failingLog fails the test for an error that the keeper did not expect.
type failingLog struct{ *testing.T }

func (l failingLog) Write(line []byte) (int, error) {
	assert.NotContains(l, string(line), "could not keep a console")
	return len(line), nil
}

func (s *site) change(do func(*db.Tx, *model.Node) error) {
	s.Helper()
	require.NoError(s, dbtest.Change(s, s.store, s.nodeID, do))
}

func (s *site) edit(do func(*model.Node)) {
	s.Helper()
	s.change(func(tx *db.Tx, node *model.Node) error {
		do(node)
		return tx.SaveNode(s.Context(), node, dbtest.Tester.Because("edited", "A test needs it."))
	})
}

func (s *site) startPlan() {
	s.change(func(tx *db.Tx, node *model.Node) error {
		work := &model.Plan{Operation: model.OpDeploy, AskedBy: model.Actor{RequestID: time.Now().String()}}
		require.NoError(s, tx.TakeOver(node.ID, work))
		return tx.StartRecording(s.Context(), node.ID, work)
	})
}

// endPlan returns the recording, once it is complete.
func (s *site) endPlan() (model.Recording, string) {
	s.change(func(tx *db.Tx, node *model.Node) error {
		require.NoError(s, tx.TakeOver(node.ID, nil))
		tx.EndRecording(node.ID, model.StepFailed)
		return nil
	})
	s.awaitCount(0, `console_recordings WHERE content IS NULL`)
	return s.newestRecording()
}

func (s *site) newestRecording() (model.Recording, string) {
	recordings, err := s.store.Recordings(s.Context(), s.nodeID, time.Time{})
	require.NoError(s, err)
	newest := recordings[len(recordings)-1]
	output, err := s.store.RecordedOutput(s.Context(), s.nodeID, newest.ID, time.Time{})
	require.NoError(s, err)
	return newest, string(output)
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	for giveUp := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		require.True(s, time.Now().Before(giveUp), "waiting for %s", what)
	}
}

func (s *site) awaitRecorded(text string) {
	s.Helper()
	s.await(text, func() bool {
		_, output := s.newestRecording()
		return strings.Contains(output, text)
	})
}

func (s *site) awaitTrouble(text string) {
	s.Helper()
	s.await(text, func() bool {
		recording, _ := s.newestRecording()
		return strings.Contains(recording.Trouble, text)
	})
}

func (s *site) connect() (*pgx.Conn, func()) {
	conn, err := pgx.Connect(s.Context(), s.url)
	require.NoError(s, err)
	return conn, func() { _ = conn.Close(s.Context()) }
}

func (s *site) number(query string) (number int) {
	conn, hangUp := s.connect()
	defer hangUp()
	require.NoError(s, conn.QueryRow(s.Context(), query).Scan(&number))
	return number
}

func (s *site) awaitCount(want int, rows string) {
	s.Helper()
	conn, hangUp := s.connect()
	defer hangUp()
	s.await(rows, func() bool {
		var count int
		require.NoError(s, conn.QueryRow(s.Context(), `SELECT count(*) FROM `+rows).Scan(&count))
		return count == want
	})
}

// reasons lists the texts of the history's events that have a code, newest first.
func (s *site) reasons(code string) (texts []string) {
	details, err := s.store.NodeDetails(s.Context(), s.nodeID, db.Visible{})
	require.NoError(s, err)
	for _, event := range details.History {
		if event.Reason.Code == code {
			texts = append(texts, event.Summary)
		}
	}
	return texts
}

// port is the machine's end of a session.
type port struct {
	*testing.T
	net.Conn
}

func (s *site) nextSession() port {
	s.Helper()
	select {
	case conn := <-s.bmc.sessions:
		return port{s.T, conn}
	case <-time.After(patience):
		require.FailNow(s, "no session was opened")
		return port{}
	}
}

// print returns once the keeper has taken the text in, which its next read shows.
func (p port) print(text string) {
	p.Helper()
	for _, written := range []string{text, ""} {
		_, err := p.Write([]byte(written))
		require.NoError(p, err)
	}
}

func (p port) expectTyped(text string) {
	p.Helper()
	typed := make([]byte, len(text))
	_, err := io.ReadFull(p, typed)
	require.NoError(p, err)
	require.Equal(p, text, string(typed))
}

func (p port) expectClosed() {
	p.Helper()
	rest, err := io.ReadAll(p)
	require.NoError(p, err)
	require.Empty(p, string(rest))
}

// watcher is a viewer that remembers what it has seen.
type watcher struct {
	*Viewer
	t    *testing.T
	seen string
	last Update
}

func (s *site) attach() *watcher {
	s.Helper()
	viewer, err := s.viewers.Attach(s.Context(), s.nodeID, model.Actor{User: "ada", Client: "a test"}.Unlimited())
	require.NoError(s, err)
	s.Cleanup(viewer.Close)
	return &watcher{Viewer: viewer, t: s.T}
}

func (w *watcher) until(done func() bool) *watcher {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	for !done() {
		update, err := w.Next(ctx)
		require.NoError(w.t, err, "the status is %v, after %q", w.last.Status, w.seen)
		w.last, w.seen = update, w.seen+string(update.Output)
	}
	return w
}

func (w *watcher) untilState(state model.ConsoleState) *watcher {
	w.t.Helper()
	return w.until(func() bool { return w.last.Status.State == state })
}

func (w *watcher) untilSeen(text string) *watcher {
	w.t.Helper()
	return w.until(func() bool { return strings.Contains(w.seen, text) })
}
