package api

import (
	"maps"
	"reflect"
	"slices"

	"unironic/db/model"
)

// form is a table of fields: how a T looks to clients, and what they may put in it.
type form[T any] struct {
	fields []field[T]
	// blank holds the defaults. Without it they are T's zero values.
	blank func() *T
	// clearsAnyVersion lets a client clear a field that its version does not have.
	clearsAnyVersion bool
	// redact, if set, returns a copy of an item that is fit to be shown.
	redact func(T) *T
}

func (f *form[T]) field(name string) *field[T] {
	for i := range f.fields {
		if f.fields[i].name == name {
			return &f.fields[i]
		}
	}
	return nil
}

func (f *form[T]) newItem() *T {
	if f.blank == nil {
		return new(T)
	}
	return f.blank()
}

// namesFor lists the fields that a client of this version may use in some way.
func (f *form[T]) namesFor(c *call, used use) []string {
	var names []string
	for _, field := range f.fields {
		if c.version >= field.since && (field.set&used != 0 || used == onSelect && !field.unlisted) {
			names = append(names, field.name)
		}
	}
	slices.Sort(names)
	return names
}

// visible picks the named fields and the links, or all fields for nil, as far as the version has them.
func (f *form[T]) visible(c *call, names []string) []*field[T] {
	fields := make([]*field[T], 0, len(f.fields))
	for i := range f.fields {
		field := &f.fields[i]
		if c.version >= field.since && (names == nil || field.name == "links" || slices.Contains(names, field.name)) {
			fields = append(fields, field)
		}
	}
	return fields
}

// requested checks the fields argument, and returns its names, or nil if there is none.
func (f *form[T]) requested(c *call) ([]string, error) {
	if !c.args.has("fields") {
		return nil, nil
	}
	if err := c.needs(8, "The parameter fields"); err != nil {
		return nil, err
	}
	names := c.args.texts("fields")
	for _, name := range names {
		field := f.field(name)
		if field == nil || field.unlisted {
			return nil, invalid("%q is not a field that can be asked for. The choices are %q.", brief(name), f.namesFor(c, onSelect))
		}
		if err := field.checkVersion(c, onSelect); err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (f *form[T]) appendItem(out []byte, c *call, item *T, fields []*field[T]) []byte {
	if f.redact != nil {
		item = f.redact(*item)
	}
	out = append(out, '{')
	for i, field := range fields {
		if i > 0 {
			out = append(out, ',')
		}
		value := field.is.get(c, item)
		if field.secret && len(value.(model.Object)) > 0 {
			value = model.Mask(value.(model.Object))
		}
		out = appendJSON(append(append(append(out, '"'), field.name...), '"', ':'), value)
	}
	return append(out, '}')
}

// render shows the named fields of an item, or with no names all of them.
func (f *form[T]) render(c *call, item *T, names ...string) rawJSON {
	const usualFieldSize = 48
	fields := f.visible(c, names)
	return f.appendItem(make([]byte, 0, usualFieldSize*len(fields)), c, item, fields)
}

// renderRequested shows an item as the fields argument asks.
func (f *form[T]) renderRequested(c *call, item *T) (any, error) {
	names, err := f.requested(c)
	if err != nil {
		return nil, err
	}
	return f.render(c, item, names...), nil
}

// read makes a new item from a request's body.
func (f *form[T]) read(c *call, body any) (*T, error) {
	given, ok := body.(model.Object)
	if !ok {
		return nil, invalid("The request body must be a JSON object.")
	}
	names := slices.Sorted(maps.Keys(given))
	item := f.newItem()
	for _, name := range names {
		field := f.field(name)
		if field == nil || field.set&onCreate == 0 {
			return nil, invalid("%q cannot be given at creation. The choices are %q.", brief(name), f.namesFor(c, onCreate))
		}
		if given[name] == nil {
			continue
		}
		value, err := field.is.shape(name, given[name])
		if err != nil {
			return nil, err
		}
		field.is.put(item, value)
	}
	for _, field := range f.fields {
		if field.required && given[field.name] == nil {
			return nil, invalid("%s is required.", field.name)
		}
	}
	for _, name := range names {
		field := f.field(name)
		clears := given[name] == nil || given[name] == "" && field.is.get(c, f.newItem()) == ""
		if err := field.checkVersion(c, onCreate); err != nil && (!clears || !f.clearsAnyVersion) {
			return nil, err
		}
	}
	return item, nil
}

// readPatch checks a request's JSON Patch as far as can be done without the item.
func (f *form[T]) readPatch(c *call) (patch, error) {
	operations, err := parsePatch(c.body, c.version >= 98)
	if err != nil {
		return nil, err
	}
	for _, operation := range operations {
		if field := f.field(operation.path[0]); field == nil || field.set&onPatch == 0 {
			return nil, invalid("%q cannot be patched. The choices are %q.", brief(operation.path[0]), f.namesFor(c, onPatch))
		}
	}
	for _, operation := range operations {
		err := f.field(operation.path[0]).checkVersion(c, onPatch)
		if err != nil && (operation.op != "remove" || !f.clearsAnyVersion) {
			return nil, err
		}
	}
	return operations, nil
}

// changes holds the names of the fields whose values a patch changed.
type changes map[string]bool

// apply patches an item. It replaces maps and lists, so a shallow copy of the item stays as it was.
func (f *form[T]) apply(c *call, item *T, operations patch) (changes, error) {
	before := model.Object{}
	for _, operation := range operations {
		if _, seen := before[operation.path[0]]; !seen {
			before[operation.path[0]] = f.field(operation.path[0]).is.get(c, item)
		}
	}
	after, err := operations.appliedTo(before)
	if err != nil {
		return nil, err
	}
	changed := changes{}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		field, value := f.field(name), after[name]
		switch {
		case value != nil:
			if value, err = field.is.shape(name, value); err != nil {
				return nil, err
			}
		case field.required || field.kept:
			return nil, invalid("%s is mandatory and cannot be removed.", name)
		default:
			value = field.is.get(c, f.newItem())
		}
		if !reflect.DeepEqual(value, before[name]) {
			field.is.put(item, value)
			changed[name] = true
		}
	}
	return changed, nil
}
