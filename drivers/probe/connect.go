package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"unironic/drivers"
	"unironic/drivers/driverinfo"
	"unironic/drivers/redfish"
	"unironic/drivers/registry"
)

// DefaultTimeout is far below the service's timeouts, since a person is waiting.
const DefaultTimeout = 10 * time.Second

// logoutTime is generous, since a BMC has few sessions and keeps a forgotten one for half an hour.
const logoutTime = 30 * time.Second

// Options are a check's settings. The zero value is usable.
type Options struct {
	// Timeout bounds the wait for the BMC's first answer. Later requests get the service's timeouts if those are longer.
	Timeout time.Duration
	// Patience is how long an exercise waits for the ISO to be fetched; by default six times Timeout. Its other waits
	// are in proportion.
	Patience time.Duration
	// VerifyCA is the service's --redfish-verify-ca. If neither it nor the target says, the check logs in whatever the
	// certificate, and reports on it.
	VerifyCA string
	// Progress, which may be nil, is told what is being done.
	Progress func(doing string)
}

// BMC is a connection to one machine. It is not safe for concurrent use.
type BMC struct {
	// Target has its protocol settled, and the settings that a node needs.
	Target Target
	// Machine is nil unless the login has worked.
	Machine drivers.Power

	options     Options
	connections *registry.Connections
	report      Report
	offer       *redfish.BootOffer
	// silent means that the BMC has stopped answering, after which Read asks nothing more.
	silent bool

	mu    sync.Mutex
	calls []time.Duration
}

// Connect finds the BMC and logs in. What goes wrong with that is in the report; the error is for bad settings and for
// the end of ctx. The BMC must be closed.
func Connect(ctx context.Context, target Target, options Options) (*BMC, error) {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.Patience = cmp.Or(options.Patience, 6*options.Timeout)
	b := &BMC{Target: target, options: options}
	b.Target.Settings = map[string]string{}
	maps.Copy(b.Target.Settings, target.Settings)
	if target.Settings[verifyCAKey] == "" && options.VerifyCA != "" {
		b.Target.Settings[verifyCAKey] = options.VerifyCA
	}
	usual := redfish.Timeouts{}.WithDefaults()
	b.connections = registry.Open(registry.Options{
		RedfishTimeouts: redfish.Timeouts{
			Connect: max(usual.Connect, options.Timeout), Read: max(usual.Read, options.Timeout),
		},
		IPMITimeout: options.Timeout / 2, RedfishDefaults: redfish.Defaults{OneLogin: true}, Observe: b.observe,
	})
	err := b.connect(ctx)
	if problem, isProblem := errors.AsType[*Problem](err); isProblem {
		b.report.Problem, err = problem, nil
	}
	if err = cmp.Or(ctx.Err(), err); err != nil {
		b.Close(ctx)
		return nil, err
	}
	return b, nil
}

// Close logs out, even if ctx has ended.
func (b *BMC) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logoutTime)
	defer cancel()
	b.connections.Close(ctx)
}

func (b *BMC) connect(ctx context.Context) error {
	if b.Target.Protocol == IPMI {
		return b.logIn(ctx)
	}
	guessed := b.Target.Protocol == ""
	b.Target.Protocol = Redfish
	err := b.greet(ctx)
	if err == nil {
		return b.logIn(ctx)
	}
	withoutRedfish, isProblem := errors.AsType[*Problem](err)
	if !guessed || !isProblem || withoutRedfish.Code == Untrusted || ctx.Err() != nil {
		return err
	}
	b.Target.Protocol, b.report = IPMI, Report{}
	err = b.logIn(ctx)
	if withoutIPMI, isProblem := errors.AsType[*Problem](err); isProblem && withoutIPMI.Code == Unreachable {
		b.Target.Protocol = ""
		return &Problem{withoutRedfish.Code, "Redfish: " + withoutRedfish.Text + ". IPMI: " + withoutIPMI.Text}
	}
	b.report.Notes = append(b.report.Notes, "IPMI is used, since Redfish failed: "+withoutRedfish.Text)
	return err
}

func (b *BMC) protocol() *registry.Protocol {
	all := registry.Protocols()
	return all[slices.IndexFunc(all, func(p *registry.Protocol) bool { return p.Name == b.Target.Protocol })]
}

func (b *BMC) driverInfo() map[string]any {
	info := b.Target.DriverInfo()
	if b.Target.Protocol == IPMI {
		info["ipmi_disable_boot_timeout"] = false // An exercise could not put this setting back.
	}
	return info
}

// open returns the target's machine. It does no I/O.
func (b *BMC) open() (drivers.Power, error) {
	machine, err := b.connections.Connect(b.protocol(), b.driverInfo())
	if err != nil {
		return nil, errors.New(b.reason(err))
	}
	return machine, nil
}

// greet looks for Redfish without a login, and settles how far the certificate is trusted.
func (b *BMC) greet(ctx context.Context) error {
	machine, err := b.open()
	if err != nil {
		return err
	}
	b.progress("asking " + b.Target.Address())
	var greeting redfish.Greeting
	err = b.retry(ctx, func() (err error) {
		soon, cancel := context.WithTimeoutCause(ctx, b.options.Timeout,
			fmt.Errorf("nothing came back in %s; check the address and the route to it, or raise --timeout for a slow BMC",
				b.options.Timeout))
		defer cancel()
		greeting, err = machine.(*redfish.Machine).Greet(soon)
		return err
	})
	if err != nil {
		return b.problem(err)
	}
	if greeting.TLS != nil && b.Target.Scheme == "http" { // The BMC has redirected us from port 80 to port 443.
		b.Target.Scheme, b.Target.Port = "https", 0
	}
	b.report.RedfishVersion, b.report.TLS = b.quote(greeting.Version), describeTLS(greeting)
	demanded := b.Target.Settings[verifyCAKey]
	switch skipped, _ := driverinfo.ParseVerifyCA(demanded); {
	case greeting.Distrust == nil:
	case demanded != "" && !skipped:
		return &Problem{Untrusted, "the certificate fails the check, so no password was sent; give --redfish-verify-ca " +
			"a file with the BMC's CA and address the BMC as its certificate does, or give it false"}
	default:
		b.Target.Settings[verifyCAKey] = "false"
	}
	return nil
}

// logIn makes the first call that needs the password. It is repeated only for a BMC that says it is busy.
func (b *BMC) logIn(ctx context.Context) error {
	machine, err := b.open()
	if err != nil {
		return err
	}
	b.progress("logging in at " + b.Target.Address())
	var overview drivers.Overview
	err = b.retry(ctx, func() (err error) {
		overview, err = machine.(drivers.Describer).Overview(ctx)
		return err
	})
	if errors.Is(err, drivers.ErrCredentials) {
		b.report.Login = &Finding{Verdict: No, Detail: "refused", Tried: true}
	}
	if err != nil {
		return b.problem(err)
	}
	for _, text := range []*string{
		&overview.Manufacturer, &overview.Model, &overview.BIOSVersion, &overview.BMCVendor, &overview.BMCModel,
		&overview.BMCVersion,
	} {
		*text = b.quote(*text)
	}
	b.Machine, b.Target.System, b.report.Machine = machine, overview.System, &Machine{Overview: overview}
	b.report.Login = &Finding{Verdict: Yes, Detail: "the BMC asks for none", Tried: true}
	if overview.Login != "" {
		b.report.Login.Detail = "as " + cmp.Or(b.Target.Username, "the user without a name") + ", by " + overview.Login
	}
	return nil
}

func (b *BMC) problem(err error) *Problem {
	problem := &Problem{Refused, b.reason(err)}
	switch {
	case errors.Is(err, redfish.ErrNotRedfish):
		problem.Code = NotABMC
		problem.Text += "; this is no BMC, or its Redfish is off (then try ipmi://" +
			driverinfo.JoinHost(b.Target.Host, 0) + ")"
	case errors.Is(err, drivers.ErrUnreachable):
		problem.Code = Unreachable
	case errors.Is(err, drivers.ErrCredentials):
		problem.Code = LoginRefused
		// A node would try that too, at the cost of a second failed login.
		if strings.Contains(err.Error(), "log in: credentials refused: HTTP") && b.Target.Settings[authTypeKey] == "" {
			problem.Text += ". If they are right, the BMC may know only Basic authentication: " +
				"add --driver-info " + authTypeKey + "=basic"
		}
		if b.Target.Protocol == Redfish && b.report.RedfishVersion == "" {
			problem.Text += ". It shows no Redfish version before a login, so it may be no BMC"
		}
	}
	return problem
}

func (b *BMC) progress(doing string) {
	if b.options.Progress != nil {
		b.options.Progress(doing)
	}
}

func (b *BMC) observe(_ string, took time.Duration, err error) {
	if !errors.Is(err, drivers.ErrUnreachable) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.calls = append(b.calls, took)
	}
}

func (b *BMC) latency() *Latency {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.calls) == 0 {
		return nil
	}
	slices.Sort(b.calls)
	median, slowest := b.calls[len(b.calls)/2], b.calls[len(b.calls)-1]
	return &Latency{
		Calls: len(b.calls), MedianMS: median.Milliseconds(), SlowestMS: slowest.Milliseconds(), Slow: median >= time.Second,
	}
}
