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

// operation is one capability call, during its turn at the system.
type operation struct {
	*knownSystem
	secrets []string
	// endTurn ends the second turn, taken when driver_info does not spell out the system's path.
	endTurn func()
}

// run gives work its turn at the system, and words its error.
func run[T any](ctx context.Context, m *Machine, doing string, work func(*operation) (T, error)) (T, error) {
	var result T
	c := &operation{}
	name := m.config.MachineIdentity()
	endTurn, err := m.pool.turns.take(ctx, name)
	if err == nil {
		defer endTurn()
		c.knownSystem = m.pool.checkOut(ctx, name, m.config)
		defer m.pool.checkIn(ctx, name, c.knownSystem)
		defer c.leaveSystem()
		defer c.service.forgetPartialRoot()
		if result, err = work(c); err == nil {
			return result, nil
		}
		if r := refused(err); r != nil && r.status == http.StatusNotFound {
			c.links = systemLinks{} // A firmware update may have moved things.
		}
	}
	// The BMC's words are scrubbed already. This pass is for links and values that it chose, and
	// leaves the password out so that one such as "1" does not garble the sentence.
	text := redact.Line(err.Error(), maxError, c.secrets...)
	return result, &failure{text: fmt.Sprintf("%s at BMC %s: %s", doing, m.config.access.address(), text), cause: err}
}

// act is run for work without a result.
func act(ctx context.Context, m *Machine, doing string, work func(*operation) error) error {
	_, err := run(ctx, m, doing, func(c *operation) (struct{}, error) { return struct{}{}, work(c) })
	return err
}

// hide keeps an image's URL out of errors, also where a BMC repeats only a part of it.
func (c *operation) hide(image string) {
	const shortestSecret = 16
	c.secrets = append(c.secrets, image)
	parsed, err := url.Parse(image)
	if err != nil {
		return
	}
	c.secrets = append(c.secrets, redact.SecretsInURL(image)...)
	for _, part := range append(strings.Split(parsed.Path, "/"), parsed.Path) {
		if len(part) >= shortestSecret {
			c.secrets = append(c.secrets, part, strings.TrimSuffix(part, path.Ext(part)))
		}
	}
}

func (c *operation) get(ctx context.Context, from link, out any) (*answer, error) {
	got, err := c.service.send(ctx, request{method: http.MethodGet, link: string(from)}, c.secrets)
	if err != nil {
		return nil, err
	}
	return got, decode(got, out)
}

// post runs an action. It sends no If-Match, which iDRAC10 refuses there.
func (c *operation) post(ctx context.Context, target string, body map[string]any) (*answer, error) {
	return c.service.send(ctx, request{method: http.MethodPost, link: target, body: body}, c.secrets)
}

// patch changes the resource that has just been read, trying each form of its ETag.
func (c *operation) patch(ctx context.Context, read *answer, body map[string]any) (*answer, error) {
	var first *refusal
	for _, etag := range etagForms(read) {
		got, err := c.service.send(ctx, request{method: http.MethodPatch, link: read.path, body: body, etag: etag}, c.secrets)
		r := refused(err)
		if r == nil || (r.status != http.StatusPreconditionFailed && r.status != http.StatusPreconditionRequired && !r.mentions("Precondition")) {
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
	_ = decode(read, &body) // It has been decoded before.
	var forms []string
	for _, given := range []string{read.header.Get("ETag"), body.ETag} {
		strong := strings.TrimPrefix(given, "W/")
		if strings.Trim(strong, `" `) == "" || strings.ContainsFunc(given, func(r rune) bool { return r < ' ' || r == 0x7f }) {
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

// absent reports whether err says that a linked resource is not there for us, rather than that the
// BMC cannot tell now.
func absent(err error) bool {
	r := refused(err)
	return r != nil && (rejected(r) || r.status == http.StatusForbidden)
}
