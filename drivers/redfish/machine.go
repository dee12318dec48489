package redfish

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"unironic/drivers"
	"unironic/internal/redact"
)

var (
	_ drivers.Power        = (*Machine)(nil)
	_ drivers.Management   = (*Machine)(nil)
	_ drivers.VirtualMedia = (*Machine)(nil)
	_ drivers.HealthReader = (*Machine)(nil)
	_ drivers.LogReader    = (*Machine)(nil)
	_ drivers.BootSecurity = (*Machine)(nil)
	_ drivers.TaskService  = (*Machine)(nil)
	_ drivers.BIOS         = (*Machine)(nil)
	_ drivers.Firmware     = (*Machine)(nil)
	_ drivers.RAID         = (*Machine)(nil)
	_ drivers.RAIDPreparer = (*Machine)(nil)
	_ drivers.Clock        = (*Machine)(nil)
	_ drivers.Restarter    = (*Machine)(nil)
	_ drivers.JobQueue     = (*Machine)(nil)
	_ drivers.BootWatcher  = (*Machine)(nil)
	_ drivers.Inspector    = (*Machine)(nil)
	_ drivers.Events       = (*Machine)(nil)
	_ drivers.Indicators   = (*Machine)(nil)
)

// Machine is one Redfish system. It is safe for concurrent use.
type Machine struct {
	pool   *Pool
	config Config
}

// operation is one call of a Machine's method. It exists only while it has the system's turn.
type operation struct {
	*knownSystem
	secrets []string
	// endTurn ends the second turn, taken when driver_info does not spell out the system's path.
	endTurn func()
}

// run waits for the system's turn and does work. It adds the action and the BMC to an error, and redacts it.
func run[T any](ctx context.Context, m *Machine, doing string, work func(*operation) (T, error)) (T, error) {
	var result T
	op := &operation{}
	name := m.config.MachineIdentity()
	endTurn, err := m.pool.turns.take(ctx, name)
	if err == nil {
		defer endTurn()
		op.knownSystem = m.pool.checkOut(ctx, name, m.config)
		defer m.pool.checkIn(ctx, name, op.knownSystem)
		defer op.leaveSystem()
		defer op.service.forgetPartialRoot()
		if result, err = work(op); err == nil {
			return result, nil
		}
		if r := refused(err); r != nil && r.status == http.StatusNotFound {
			op.links = systemLinks{} // A firmware update may have moved things.
		}
		err = redact.Error(err, op.service.secrets()...)
	}
	return result, m.failure(doing, err, op.secrets)
}

// runAside is run for a long series of reads. It shares the session but takes no turn, so that no other operation waits
// for it. It therefore knows nothing that other operations have found out.
func runAside[T any](ctx context.Context, m *Machine, doing string, work func(*operation) (T, error)) (T, error) {
	m.pool.mu.Lock()
	shared := m.pool.use(m.config.access)
	m.pool.mu.Unlock()
	defer m.pool.releaseLate(ctx, shared)
	defer shared.forgetPartialRoot()
	op := &operation{knownSystem: &knownSystem{config: m.config, service: shared}, endTurn: func() {}}
	result, err := work(op)
	if err != nil {
		err = m.failure(doing, redact.Error(err, shared.secrets()...), op.secrets)
	}
	return result, err
}

func (m *Machine) failure(doing string, err error, secrets []string) error {
	// The BMC's messages are redacted already; this pass covers the links and values that came from it.
	text := redact.Line(err.Error(), maxError, secrets...)
	return &failure{text: fmt.Sprintf("%s at BMC %s: %s", doing, m.config.access.address(), text), cause: err}
}

// act is like run, for work that has no result.
func act(ctx context.Context, m *Machine, doing string, work func(*operation) error) error {
	_, err := run(ctx, m, doing, func(op *operation) (struct{}, error) { return struct{}{}, work(op) })
	return err
}

// hide keeps an image's URL out of errors, also where a BMC repeats only a part of it.
func (op *operation) hide(image string) {
	const shortestSecret = 16
	op.secrets = append(op.secrets, image)
	parsed, err := url.Parse(image)
	if err != nil {
		return
	}
	op.secrets = append(op.secrets, redact.Find(image)...)
	for _, part := range append(strings.Split(parsed.Path, "/"), parsed.Path) {
		if len(part) >= shortestSecret {
			op.secrets = append(op.secrets, part, strings.TrimSuffix(part, path.Ext(part)))
		}
	}
}

func (op *operation) get(ctx context.Context, from link, out any) (*answer, error) {
	got, err := op.service.send(ctx, request{method: http.MethodGet, link: string(from)}, op.secrets)
	if err != nil {
		return nil, err
	}
	return got, decode(got, out)
}

// post runs an action. It sends no If-Match, which iDRAC10 refuses there.
func (op *operation) post(ctx context.Context, target string, body map[string]any) (*answer, error) {
	return op.service.send(ctx, request{method: http.MethodPost, link: target, body: body}, op.secrets)
}

// patch changes the resource that has just been read, trying each form of its ETag.
func (op *operation) patch(ctx context.Context, read *answer, body map[string]any) (*answer, error) {
	var first *refusal
	for _, etag := range etagForms(read) {
		got, err := op.service.send(ctx, request{method: http.MethodPatch, link: read.path, body: body, etag: etag},
			op.secrets)
		r := refused(err)
		if r == nil || (r.status != http.StatusPreconditionFailed && r.status != http.StatusPreconditionRequired &&
			!r.mentions("Precondition")) {
			return got, err
		}
		if first == nil {
			first = r
		}
	}
	// Most likely the resource changed after it was read.
	return nil, first.as(drivers.ErrBusy)
}

// etagForms lists the If-Match values to try: as given, then strong, then none.
func etagForms(read *answer) []string {
	var body struct {
		ETag string `json:"@odata.etag"`
	}
	_ = decode(read, &body) // It decoded without error before.
	var forms []string
	for _, given := range []string{read.header.Get("ETag"), body.ETag} {
		strong := strings.TrimPrefix(given, "W/")
		if strings.Trim(strong, `" `) == "" ||
			strings.ContainsFunc(given, func(r rune) bool { return r < ' ' || r == 0x7f }) {
			continue
		}
		for _, form := range []string{given, strong, strings.Replace(strong, "-gzip", "", 1)} {
			if !slices.Contains(forms, form) {
				forms = append(forms, form)
			}
		}
	}
	return append(forms, "")
}

// absent reports whether err means that a linked resource is missing or forbidden, as opposed to a temporary failure.
func absent(err error) bool {
	r := refused(err)
	return r != nil && (rejected(r) || r.status == http.StatusForbidden)
}
