package screen

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"unironic/drivers/probe"
)

const (
	checkLabelWidth = 15
	verdictWidth    = 8
)

var verdictStyles = map[probe.Verdict]style{
	probe.Yes: "32", probe.Partly: "33", probe.Maybe: "33", probe.No: "31", probe.Unknown: alarm,
}

// Check shows what a probe has found.
func (s *Screen) Check(report probe.Report) error {
	p := &page{width: s.width, colour: s.colour}
	if !s.JSON {
		p.check(report)
	} else if err := p.json(report, false); err != nil {
		return err
	}
	if _, err := io.WriteString(s.out, p.String()); err != nil {
		return fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return nil
}

func (p *page) check(r probe.Report) {
	p.checkHeading(r)
	if r.TLS != nil {
		p.finding("TLS", r.TLS.Finding)
	}
	if r.Login != nil {
		p.finding("Login", *r.Login)
	}
	for _, row := range featureRows(r.Features) {
		p.finding(row.label, row.Finding)
	}
	switch {
	case r.Problem == nil:
		p.finding("Deploy", deployFinding(r))
	case r.Problem.Code == probe.NoWay:
		p.finding("Deploy", probe.Finding{Verdict: probe.No, Detail: r.Problem.Text})
	default:
		p.fact("Problem", alarm, r.Problem.Text)
	}
	for _, note := range r.Notes {
		p.fact("Note", plain, note)
	}
	p.exercise(r)
	if r.Node != nil {
		p.enrolment(r.Node, r.Metal3)
	}
}

// deployFinding is no surer than what the first way depends on.
func deployFinding(r probe.Report) probe.Finding {
	ways := make([]string, len(r.Ways))
	for i, way := range r.Ways {
		ways[i] = string(way)
	}
	deploy := probe.Finding{Verdict: probe.Yes, Detail: "by " + strings.Join(ways, ", or ")}
	if r.Node.DeployInterface != "" {
		deploy.Detail = "only a " + r.Node.DeployInterface + ", " + deploy.Detail
	}
	f := r.Features
	boot := map[probe.Way]probe.Finding{probe.ByVirtualMedia: f.VirtualMedia, probe.ByHTTP: f.HTTPBoot}[r.Ways[0]]
	for _, doubt := range []probe.Verdict{probe.Partly, probe.Maybe} {
		if slices.Contains([]probe.Verdict{f.Power.Verdict, f.BootOverride.Verdict, boot.Verdict}, doubt) {
			deploy.Verdict = doubt
		}
	}
	return deploy
}

type featureRow struct {
	label string
	probe.Finding
}

func featureRows(f *probe.Features) []featureRow {
	if f == nil {
		return nil
	}
	return []featureRow{
		{"Power", f.Power}, {"Boot override", f.BootOverride}, {"Virtual media", f.VirtualMedia},
		{"HTTP boot", f.HTTPBoot}, {"BIOS", f.BIOS}, {"Firmware", f.Firmware}, {"RAID", f.RAID},
		{"Console", f.Console}, {"Logs", f.Logs},
	}
}

// named leaves out the maker if the model has it.
func named(maker, model string) string {
	if strings.HasPrefix(model, maker) {
		return model
	}
	return joined(" ", maker, model)
}

func (p *page) checkHeading(r probe.Report) {
	bmc := r.Address
	if r.RedfishVersion != "" {
		bmc += ", Redfish " + r.RedfishVersion
	}
	if m := r.Machine; m != nil {
		health := ""
		if m.Health != "" {
			health = "health " + string(m.Health)
		}
		p.fact("Machine", bold, joined("; ", cmp.Or(named(m.Manufacturer, m.Model), "the BMC names no model"),
			joined(", ", string(m.Power), health, string(m.BootMode))))
		versions := []string{
			"BIOS " + cmp.Or(m.BIOSVersion, "not shown"), "BMC " + cmp.Or(m.BMCVersion, "not shown"),
		}
		if name := named(m.BMCVendor, m.BMCModel); name != "" {
			versions[1] += " (" + name + ")"
		}
		p.fact("Versions", plain, strings.Join(versions, "; "))
	}
	p.fact("BMC", plain, bmc)
	if l := r.Latency; l != nil {
		text := fmt.Sprintf("median %d ms, slowest %d ms, of %d calls", l.MedianMS, l.SlowestMS, l.Calls)
		if l.Slow {
			text += "; slow, so deploys will take longer"
		}
		p.fact("Latency", plain, text)
	}
}

func (p *page) exercise(r probe.Report) {
	switch e := r.Exercise; {
	case e == nil && r.Features != nil:
		p.fact("Not tried", faint, "all this is what the BMC offers; rights and licences show only with --exercise")
		return
	case e == nil:
		return
	case len(e.NotRestored) > 0:
		for _, what := range e.NotRestored {
			p.fact("NOT PUT BACK", alarm, what)
		}
	case e.Interrupted:
		p.fact("Exercise", plain, "interrupted; everything is as it was")
	default:
		p.fact("Exercise", plain, "done; everything is as it was")
	}
	var offered []string
	for _, row := range featureRows(r.Features) {
		if !row.Tried && row.Verdict != probe.No && row.Verdict != probe.Unknown {
			offered = append(offered, row.label)
		}
	}
	p.fact("Not tried", faint, strings.Join(offered, ", "))
}

func (p *page) enrolment(node *probe.Node, metal3 *probe.Metal3) {
	heading := "To enrol it"
	if variables := slices.Sorted(maps.Values(node.Variables)); len(variables) > 0 {
		heading += ", with " + strings.Join(variables, " and ") + " set"
	}
	p.WriteString("\n")
	p.line("", bold, heading+":")
	margin, line := "  ", "baremetal node create"
	for _, option := range node.Options {
		if len(margin)+utf8.RuneCountInString(line+" "+option+` \`) > p.width {
			p.line(margin, typed, line+` \`)
			margin, line = "    ", ""
		}
		line = strings.TrimPrefix(line+" "+option, " ")
	}
	p.line(margin, typed, line)
	if metal3.Address == "" {
		p.wrapped("", plain, "No metal3 address fits: "+metal3.Obstacle)
		return
	}
	p.line("", bold, "For metal3, in spec.bmc:")
	p.line("  ", typed, "address: "+metal3.Address)
	if metal3.DisableCertificateVerification {
		p.line("  ", typed, "disableCertificateVerification: true")
	}
}

func (p *page) fact(label string, look style, text string) {
	p.wrapped(fmt.Sprintf("%-*s", checkLabelWidth, label), look, text)
}

// finding colours only the verdict, so it lays the row out first and then puts the verdict into its margin.
func (p *page) finding(label string, found probe.Finding) {
	row := &page{width: p.width}
	margin := fmt.Sprintf("%-*s%-*s", checkLabelWidth, label, verdictWidth, found.Verdict)
	row.wrapped(margin, plain, found.Detail)
	text := row.String()
	if p.colour {
		end := checkLabelWidth + len(found.Verdict)
		text = text[:checkLabelWidth] + "\x1b[" + string(verdictStyles[found.Verdict]) + "m" + string(found.Verdict) +
			"\x1b[0m" + text[end:]
	}
	p.WriteString(text)
}

// joined leaves out the empty parts.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
