package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/drivers"
	"unironic/internal/redact"
)

// File is something that a machine is to run. Digest is as in "sha256:…", and empty if it is not known.
type File struct {
	Kind, URL, Digest string
}

// Image names the files of a node's instance. A URL loses its login and its signature.
func Image(node *model.Node, files ...File) Entry {
	const code = "image_chosen"
	// The owner reads the history, and is not shown a former holder's instance, which a system role can deploy again.
	if owner, leftBy := node.Holders().Owner, node.Tenancy.Instance; owner != "" && leftBy != nil &&
		!slices.Contains(leftBy, owner) {
		return Entry{Code: code, Text: "The instance's image is a former holder's, so it is not named here."}
	}
	sentences := make([]string, len(files))
	for i, file := range files {
		digest := "with the digest " + file.Digest
		if file.Digest == "" {
			digest = "whose digest is not known here"
		}
		sentences[i] = fmt.Sprintf("The instance's %s is %s, %s.", file.Kind, redact.URL(file.URL), digest)
	}
	return Entry{Code: code, Text: strings.Join(sentences, " ")}
}

// FirmwareChanged compares versions by component, and returns nil if none differs. One that only one side has is no
// change, since some BMCs list adapters only while the machine is on.
func FirmwareChanged(before, after map[string]string, byUpdate bool) *Entry {
	var changes []string
	for _, component := range slices.Sorted(maps.Keys(after)) {
		if old, present := before[component], after[component]; old != "" && present != "" && old != present {
			changes = append(changes, fmt.Sprintf("%s from %s to %s", component, old, present))
		}
	}
	switch {
	case len(changes) == 0:
		return nil
	case byUpdate:
		return &Entry{Code: "firmware_updated", Text: "The firmware was updated: " + strings.Join(changes, "; ") + "."}
	default:
		return &Entry{
			Code: "firmware_changed",
			Text: "The firmware has changed since it was last read: " + strings.Join(changes, "; ") + ".",
		}
	}
}

// BIOSChanged names the settings that differ from the last reading, and those that a step has just set. It returns nil
// if there are none.
func BIOSChanged(before, after []drivers.BIOSSetting, set drivers.BIOSValues) *Entry {
	old := map[string]*string{}
	for _, setting := range before {
		old[setting.Name] = setting.Value
	}
	var asked, others []string
	for _, setting := range after {
		was, now := old[setting.Name], setting.Value
		_, wasSet := set[setting.Name]
		differs := was != nil && now != nil && *was != *now
		var text string
		switch {
		case !wasSet && !differs:
			continue
		case now == nil || isSecret(setting):
			text = setting.Name + " to " + model.Masked
		case differs:
			text = fmt.Sprintf("%s from %s to %s", setting.Name, cmp.Or(*was, `""`), cmp.Or(*now, `""`))
		case was != nil:
			text = fmt.Sprintf("%s stays %s", setting.Name, cmp.Or(*now, `""`))
		default:
			text = fmt.Sprintf("%s to %s", setting.Name, cmp.Or(*now, `""`))
		}
		if wasSet {
			asked = append(asked, text)
		} else {
			others = append(others, text)
		}
	}
	var sentences []string
	if len(asked) > 0 {
		sentences = append(sentences, "BIOS settings were set: "+strings.Join(asked, "; ")+".")
	}
	if len(others) > 0 {
		sentences = append(sentences, "BIOS settings have changed since they were last read: "+strings.Join(others, "; ")+".")
	}
	if len(sentences) == 0 {
		return nil
	}
	return &Entry{Code: "bios_changed", Text: strings.Join(sentences, " ")}
}

func isSecret(setting drivers.BIOSSetting) bool {
	return redact.NamesSecret(setting.Name) || setting.AttributeType != nil && *setting.AttributeType == drivers.BIOSPassword
}
