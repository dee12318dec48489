package inventory

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"unironic/cmd/unironic/internal/nodefile"
	"unironic/db/model"
)

var (
	wholeNumber = regexp.MustCompile(`^0*(\d{1,15})(?:[.,]0)?$`)
	// Ansible would fill this in.
	template = regexp.MustCompile(`^\{\{ *\w.*\}\}$`)
)

// tidy drops the spaces around a text, and what cannot be seen of them when they are copied from a page.
func tidy(text string) string {
	return strings.TrimFunc(strings.ReplaceAll(text, "\u00a0", " "), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)
	})
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;|/", r) }

// take adds a cell's text, or a record's value.
func (r *Row) take(c column, value any) {
	if fault := unusable(value); fault != "" {
		r.Refuse("%s %s", c, fault)
		return
	}
	text, isText := nodefile.Text(value)
	if !c.holdsPassword() {
		text = tidy(text)
	}
	switch name := c.name(); {
	case isText && text == "":
	case c.role == nodefile.MAC:
		r.takePorts(c, value)
	case name == "traits":
		r.takeTraits(c, value)
	case len(c.path) > 1 || slices.Contains(objectFields, name):
		r.takeFreeForm(c, value)
	case !isText:
		r.Refuse("%s must be one plain value", c)
	case c.role != nodefile.Other:
		if former := r.given[c.role]; former != "" && former != text {
			r.Refuse("the %s is given twice, differently", c.role)
		}
		r.given[c.role] = text
		r.calledIPMI = r.calledIPMI || c.role == nodefile.Address && strings.HasPrefix(nodefile.Fold(c.heading), "ipmi")
	case name == "driver" || strings.HasSuffix(name, "_interface"):
		r.set(c.path, strings.ToLower(text))
	default:
		r.set(c.path, text)
	}
}

// unusable says what is wrong with a value or a part of it, if it is not what its writer meant.
func unusable(value any) string {
	var parts []any
	switch value := value.(type) {
	case nodefile.Unreadable:
		return "has a value that YAML does not read as text: decrypt it, or put it in single quotes"
	case string:
		if template.MatchString(value) {
			return "has a template of Ansible's: put the value in its place"
		}
	case []any:
		parts = value
	case model.Object:
		parts = slices.Collect(maps.Values(value))
	}
	for _, part := range parts {
		if fault := unusable(part); fault != "" {
			return fault
		}
	}
	return ""
}

// takeFreeForm takes an object field, or a member of one. Text stays text, unless it is a JSON object or list.
func (r *Row) takeFreeForm(c column, value any) {
	if text, isString := value.(string); isString && !c.holdsPassword() {
		text = tidy(text)
		value = text
		if strings.IndexAny(text, "{[") == 0 && json.Valid([]byte(text)) {
			_ = model.Decode([]byte(text), &value) // It is valid.
		}
	}
	members, isMap := value.(model.Object)
	switch {
	case !isMap && len(c.path) == 1:
		r.Refuse(`%s must be a JSON object; or give each member a column, such as %s.KEY`, c, c.name())
	case c.name() == "properties":
		for _, key := range slices.Sorted(maps.Keys(members)) {
			r.take(column{heading: "properties." + key, path: []string{"properties", key}}, members[key])
		}
	case c.path[0] == "properties":
		r.takeProperty(c, value)
	default:
		r.set(c.path, value)
	}
}

func (r *Row) takeProperty(c column, value any) {
	text, isText := nodefile.Text(value)
	switch name := strings.Join(c.path[1:], "."); {
	case name == "cpus" || name == "memory_mb" || name == "local_gb":
		number := wholeNumber.FindStringSubmatch(text)
		if number == nil {
			r.Refuse("%s must be a whole number, without a unit or a thousands separator", c)
			return
		}
		value = json.Number(number[1])
	case name == "root_device" && isText:
		if !strings.HasPrefix(text, "/dev/") {
			r.Refuse(`%s must be a path under /dev, or hints such as {"serial": "S1"}`, c)
			return
		}
		value = model.Object{"name": text}
	case name == "capabilities" && isText: // It is kept as a map until settle, since other columns may add to it.
		capabilities := model.Object{}
		for pair := range strings.SplitSeq(strings.Trim(text, ", "), ",") {
			key, setting, paired := strings.Cut(pair, ":")
			if !paired {
				r.Refuse("%s must have the form boot_mode:uefi,KEY:VALUE", c)
				return
			}
			capabilities[tidy(key)] = tidy(setting)
		}
		value = capabilities
	}
	r.set(c.path, value)
}

// joinCapabilities gives them Ironic's form.
func (r *Row) joinCapabilities() {
	properties, _ := r.Fields["properties"].(model.Object)
	capabilities, isMap := properties["capabilities"].(model.Object)
	if !isMap {
		return
	}
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(capabilities)) {
		if setting, _ := nodefile.Text(capabilities[key]); setting != "" {
			pairs = append(pairs, key+":"+setting)
		}
	}
	properties["capabilities"] = strings.Join(pairs, ",")
}

func (r *Row) takeTraits(c column, value any) {
	for _, item := range itemsOf(value) {
		text, isText := nodefile.Text(item)
		if !isText {
			r.Refuse("%s must be a list of names", c)
		}
		for trait := range strings.FieldsFuncSeq(tidy(text), isSeparator) {
			if trait = strings.ToUpper(strings.Trim(trait, `[]"'`)); trait != "" {
				traits, _ := r.Fields["traits"].([]any)
				r.Fields["traits"] = append(traits, trait)
			}
		}
	}
}

// itemsOf takes one value for a list of one.
func itemsOf(value any) []any {
	if items, isList := value.([]any); isList {
		return items
	}
	return []any{value}
}
