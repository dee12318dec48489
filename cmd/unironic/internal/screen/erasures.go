package screen

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"unironic/db/model"
)

// Erasures shows erase records.
func (s *Screen) Erasures(records []model.Erasure) error {
	p := &page{width: s.width, colour: s.colour}
	switch {
	case s.JSON:
		if err := p.json(map[string][]model.Erasure{"erasures": records}, false); err != nil {
			return err
		}
	case len(records) == 0:
		p.line("", plain, "There is no such erase record.")
	default:
		for i, record := range records {
			if i > 0 {
				p.WriteString("\n")
			}
			p.erasure(record)
		}
	}
	if _, err := io.WriteString(s.out, p.String()); err != nil {
		return fmt.Errorf("%w: %w", ErrOutput, err)
	}
	return nil
}

func (p *page) erasure(record model.Erasure) {
	p.line("", bold, cmp.Or(record.Node.Name, record.Node.UUID)+", "+record.EndedAt.UTC().Format(time.DateTime+" MST"))
	look := plain
	if record.Outcome != model.EraseSucceeded {
		look = alarm
	}
	p.row("Result", look, record.Summary)
	p.row("Error", plain, record.Error)
	p.row("Step", plain, joined(", ", record.Step, labelled("of runbook ", record.Runbook),
		"took "+span(record.EndedAt.Sub(record.StartedAt))))
	p.row("Method", plain, record.Method)
	label := "Disks"
	for _, disk := range record.Disks {
		var size string
		if disk.Bytes > 0 {
			size = fmt.Sprintf("%.0f GB", float64(disk.Bytes)/1e9)
		}
		p.row(label, plain, joined(", ", cmp.Or(disk.Serial, "no serial number"), disk.Name, disk.Model, size,
			"erased: "+string(disk.Scope), disk.Skipped))
		label = ""
	}
	p.row(label, faint, record.DisksSource)
	p.row("Node", plain, joined(", ", record.Node.UUID, labelled("serial ", record.Node.Serial), labelled("owner ", record.Owner)))
	p.row("Asked by", plain, record.RequestedBy)
	p.row("Record", faint, record.UUID)
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}
