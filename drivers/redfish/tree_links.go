package redfish

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	maxTreePath = 1024
	// linkedEntriesAtEachEnd is for a log that lists only links, of which either end may be the newest.
	linkedEntriesAtEachEnd = 50
)

// These match a path in lower case.
var (
	accountPaths = regexp.MustCompile(`/(?:accountservice|(?:accountservice/)?accounts(?:/[^/]+)?)$`)
	privatePaths = regexp.MustCompile(`/(?:[^/]*(?:account|certificate|licen[cs]e|ldap|activedirectory|radius|tacacs|` +
		`kerberos|snmp|smtp|recipient|federation|sslcert|httpscert|keyservice|keylifecycle|kmsconfig|keymanager)[^/]*|` +
		`sessions|users|roles|keys|sso|fod|subscriptions/[^/]+|securebootdatabases)(?:/|$)`)
	bulkyPaths = regexp.MustCompile(`/(?:jsonschemas|schemastore|\$metadata|odata|telemetryservice|sse|` +
		`activehealthsystem|attachment|taskmonitors?)(?:/|$)`)
	logEntriesPath = regexp.MustCompile(`(?i)/entries$|/logs/[^/]+$`)

	// What a deploy needs is read first, then the hardware's parts, then what only a vendor's own tools read.
	partPaths   = regexp.MustCompile(`/(?:sensors|memory|processors|pcie\w+|networkadapters|registries|\w+subsystem)/`)
	vendorPaths = regexp.MustCompile(`/oem/|/dell/|metric|/assembly`)
	neededPaths = regexp.MustCompile(`bios|/dell(?:raid|lc|job|idraccard)service$`)
)

// treeLink is a resource that is yet to be read.
type treeLink struct {
	// target is what to ask for. path is the resource's key in the tree: no query, no fragment, no trailing slash.
	target, path string
	depth        int
	account      bool
	archiveFile  string
}

// treeLinks decides which links of a tree are followed, and in which order.
type treeLinks struct {
	origin   *url.URL
	root     string
	maxDepth int
	queues   [3][]treeLink // by rank
	queued   map[string]bool
	// leftOut has paths by the reason why they are left out.
	leftOut map[string]map[string]bool
}

func newTreeLinks(to access, maxDepth int) treeLinks {
	return treeLinks{
		origin: to.origin(), root: to.root, maxDepth: maxDepth,
		queued: map[string]bool{to.root: true}, leftOut: map[string]map[string]bool{},
	}
}

func (l *treeLinks) waiting() int { return len(l.queues[0]) + len(l.queues[1]) + len(l.queues[2]) }

func (l *treeLinks) next() (treeLink, bool) {
	for rank := range l.queues {
		if queue := l.queues[rank]; len(queue) > 0 {
			l.queues[rank] = queue[1:]
			return queue[0], true
		}
	}
	return treeLink{}, false
}

func isLogEntries(path string) bool { return logEntriesPath.MatchString(path) }

// addFrom queues the links in a body, and takes the BMC's own address out of them.
func (l *treeLinks) addFrom(from treeLink, body map[string]any) {
	members, _ := body["Members"].([]any)
	if !isLogEntries(from.path) {
		l.addIn(from, "", body)
		return
	}
	for i, member := range members {
		// An entry that comes whole needs no request.
		if entry, _ := member.(map[string]any); len(entry) > 2 {
			continue
		}
		if i < linkedEntriesAtEachEnd || i >= len(members)-linkedEntriesAtEachEnd {
			members[i] = l.addIn(from, "Members", member)
		} else {
			l.leaveOut("without the entries between their first and last "+fmt.Sprint(linkedEntriesAtEachEnd), from.path)
		}
	}
}

func (l *treeLinks) addIn(from treeLink, key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		// The recording has the registry unpacked.
		if archive, _ := value["ArchiveUri"].(string); archive != "" && value["Uri"] == nil {
			file, _ := value["ArchiveFile"].(string)
			value["Uri"] = l.add(from, archive, file)
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if key != "Entries" || !isAboutPeople(from.path, value) {
				value[key] = l.addIn(from, key, value[key])
			} else {
				l.leaveOut("without their entries, as logs of logins or for debugging", from.path)
			}
		}
	case []any:
		if len(value) > maxParts && key == "Members" {
			l.leaveOut(fmt.Sprintf("without the members after their first %d", maxParts), from.path)
			l.addIn(from, key, value[:maxParts])
			break
		}
		for i, item := range value {
			value[i] = l.addIn(from, key, item)
		}
	case string:
		if l.isLink(key, value) {
			return l.add(from, value, "")
		} else if own, isOwn := l.resolve(value); isOwn && strings.Contains(value, "://") {
			return own.String() // An action's target, say.
		}
	}
	return value
}

// isAboutPeople is true for a log service that the reading of hardware logs passes over by its id or its purpose.
func isAboutPeople(from string, service map[string]any) bool {
	name, _ := service["Name"].(string)
	id := link(from).id()
	return strings.Contains(strings.ToLower(from), "/logservices/") && !hardwareLogs.MatchString(id) &&
		(otherLogs.MatchString(id) || otherLogs.MatchString(name) || fmt.Sprint(service["LogPurposes"]) == "[Security]")
}

// isLink leaves out the other URIs in a body, since they are for uploads, downloads and streams.
func (l *treeLinks) isLink(key, value string) bool {
	switch key {
	case "@odata.id", "@Redfish.ActionInfo":
		return value != ""
	case "Uri":
		return strings.Contains(strings.ToLower(value), "registr") || strings.HasSuffix(value, ".json")
	case "Members", "SettingsObject", "ManagedBy", "Managers", "Chassis", "Drives", "Tasks":
		return strings.HasPrefix(value, "/")
	}
	// Some BMCs give a link as a bare string.
	return strings.HasPrefix(value, l.root+"/") && strings.EqualFold(path.Base(value), key)
}

// resolve returns a link without its origin, if that is the BMC's.
func (l *treeLinks) resolve(reference string) (*url.URL, bool) {
	if !strings.HasPrefix(reference, "/") && !strings.HasPrefix(strings.ToLower(reference), "http") &&
		!strings.HasPrefix(reference, "redfish/") {
		return nil, false
	}
	to, err := follow(l.origin, reference)
	if err != nil {
		return nil, false
	}
	to.Scheme, to.Host = "", ""
	return to, strings.HasPrefix(to.Path, "/") && !strings.HasPrefix(to.Path, "//")
}

// add queues a link, and returns it as the recording is to have it.
func (l *treeLinks) add(from treeLink, reference, archiveFile string) string {
	to, isOwn := l.resolve(reference)
	if !isOwn {
		if strings.Contains(reference, "//") {
			l.leaveOut("with links to other hosts, which are not followed", from.path)
		}
		return reference
	}
	if strings.Contains(reference, "://") {
		reference = to.String()
	}
	next := treeLink{
		target: to.RequestURI(), path: strings.TrimRight(to.EscapedPath(), "/"), depth: from.depth + 1,
		archiveFile: archiveFile,
	}
	if next.path == "" || l.queued[next.path] {
		return reference
	}
	lower := strings.ToLower(next.path)
	next.account = accountPaths.MatchString(lower)
	switch {
	case from.account && !next.account:
	case bulkyPaths.MatchString(lower):
		l.leaveOut("not read, as schemas, telemetry or downloads", next.path)
	case next.depth > l.maxDepth || len(next.path) > maxTreePath:
		l.leaveOut(fmt.Sprintf("with links that are more than %d deep or %d bytes long", l.maxDepth, maxTreePath), from.path)
	case privatePaths.MatchString(lower) && !next.account:
		l.leaveOut(privateReason, next.path)
	default:
		if next.account {
			l.leaveOut(privateReason, next.path)
		}
		rank := rankOf(lower)
		l.queued[next.path], l.queues[rank] = true, append(l.queues[rank], next)
	}
	return reference
}

const privateReason = "not saved, as accounts, sessions, certificates, keys, licences or alert destinations"

func rankOf(lowerPath string) int {
	switch {
	case neededPaths.MatchString(lowerPath):
		return 0
	case vendorPaths.MatchString(lowerPath):
		return 2
	case partPaths.MatchString(lowerPath):
		return 1
	}
	return 0
}

func (l *treeLinks) leaveOut(reason, path string) {
	if l.leftOut[reason] == nil {
		l.leftOut[reason] = map[string]bool{}
	}
	l.leftOut[reason][path] = true
}

// leftOutSentences names one path for each reason.
func (l *treeLinks) leftOutSentences() (sentences []string) {
	for _, reason := range slices.Sorted(maps.Keys(l.leftOut)) {
		paths := slices.Sorted(maps.Keys(l.leftOut[reason]))
		sentence := strings.ToUpper(reason[:1]) + reason[1:] + ": " + paths[0]
		if len(paths) > 1 {
			sentence += fmt.Sprintf(" and %d more", len(paths)-1)
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}
