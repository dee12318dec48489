package redfish

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"regexp"
	"strconv"
	"strings"
	"time"

	"unironic/drivers"
	"unironic/internal/redact"
)

const (
	maxMessageRegistries = 2
	// maxRawMessage bounds the text that is searched for secrets.
	maxRawMessage = 16 << 10
)

var messageArgument = regexp.MustCompile(`%\d+`)

type logEntry struct {
	Link link   `json:"@odata.id"`
	ID   scalar `json:"Id"`

	Created, EventTimestamp   string
	Severity, MessageSeverity string
	Message, Description      string
	MessageID                 string `json:"MessageId"`
	MessageArgs               [8]scalar
	SensorType, EntryCode     string
	// HPE counts a repeated event in its first entry, and marks that when the fault is gone.
	Oem struct {
		Hpe struct {
			Count    number
			Repaired flag
		}
	}
}

// scalar is a string, or the spelling of a number.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, (*string)(s)) != nil && json.Unmarshal(data, &number) == nil {
		*s = scalar(number)
	}
	return nil
}

type registryMessage struct{ Message, Severity, MessageSeverity string }

func (e logEntry) hasContent() bool {
	return cmp.Or(e.Created, e.Message, e.MessageID, e.EntryCode, e.Severity) != ""
}

func (e logEntry) isLink() bool { return !e.hasContent() }

func (e logEntry) id() string {
	if e.ID != "" || e.Link == "" {
		return string(e.ID)
	}
	return e.Link.id()
}

func (e logEntry) same(other logEntry) bool {
	return e.id() == other.id() && e.Created == other.Created && e.Message == other.Message &&
		e.MessageID == other.MessageID
}

// time is zero if the entry has none that can be stored.
func (e logEntry) time() time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		at, err := time.Parse(layout, cmp.Or(e.Created, e.EventTimestamp))
		if at = at.UTC(); err == nil && at.Year() > 1 && at.Year() <= 9999 {
			return at
		}
	}
	return time.Time{}
}

func (r *logRead) describe(ctx context.Context, e logEntry) drivers.LogEntry {
	key := fnv.New64a()
	_, _ = fmt.Fprintf(key, "%q %d %q %q %q %q %d", e.id(), e.time().Unix(), e.Message, e.MessageID, e.MessageArgs,
		e.EntryCode, e.Oem.Hpe.Count.value)
	message, severity := strings.TrimSpace(e.Message), cmp.Or(e.Severity, e.MessageSeverity)
	if message == "" {
		known := r.registryMessage(ctx, e.MessageID)
		message, severity = e.sentence(known.Message), cmp.Or(severity, known.MessageSeverity, known.Severity)
	}
	if e.Oem.Hpe.Repaired.on {
		message, severity = message+" (repaired)", string(drivers.HealthOK)
	}
	secrets := r.service.secrets()
	return drivers.LogEntry{
		Key: key.Sum64(), ID: redact.Line(e.id(), maxLogName, secrets...), Time: e.time(),
		Severity: healthNamed(severity), Message: quote(shortened(message), secrets),
	}
}

// shortened ends at a space, so that no half of a secret is left.
func shortened(text string) string {
	if len(text) <= maxRawMessage {
		return text
	}
	return text[:max(strings.LastIndexByte(text[:maxRawMessage], ' '), maxLogName)] + " …"
}

// sentence fills a registry's template in. Without one, it says what the entry has.
func (e logEntry) sentence(template string) string {
	if template == "" {
		parts := []string{cmp.Or(e.MessageID, e.Description), e.SensorType, e.EntryCode}
		for _, argument := range e.MessageArgs {
			parts = append(parts, string(argument))
		}
		return cmp.Or(strings.TrimSpace(strings.Join(parts, " ")), "An entry without a message")
	}
	room := maxRawMessage
	return messageArgument.ReplaceAllStringFunc(shortened(template), func(place string) string {
		n, _ := strconv.Atoi(place[1:])
		if n < 1 || n > len(e.MessageArgs) || e.MessageArgs[n-1] == "" || room < 0 {
			return place
		}
		room -= len(e.MessageArgs[n-1])
		return string(e.MessageArgs[n-1])
	})
}

// registryMessage looks up an id such as "ResourceEvent.1.0.ResourceErrorsDetected". It is empty if that fails, since
// the id itself says something.
func (r *logRead) registryMessage(ctx context.Context, id string) registryMessage {
	prefix, _, dotted := strings.Cut(id, ".")
	if !dotted {
		return registryMessage{}
	}
	if _, asked := r.registries[prefix]; !asked && len(r.registries) < maxMessageRegistries {
		r.registries[prefix] = r.messageRegistry(ctx, prefix)
	}
	return r.registries[prefix][id[strings.LastIndexByte(id, '.')+1:]]
}

func (r *logRead) messageRegistry(ctx context.Context, prefix string) map[string]registryMessage {
	root, err := r.service.serviceRoot(ctx)
	var list collection
	if err != nil || root.Registries == "" || r.read(ctx, root.Registries, &list) != nil {
		return nil
	}
	for _, member := range list.Members {
		var file registryFile
		if strings.HasPrefix(strings.ToLower(member.id()), strings.ToLower(prefix)) &&
			r.read(ctx, member, &file) == nil {
			return r.readRegistry(ctx, file.location()).Messages
		}
	}
	return nil
}
