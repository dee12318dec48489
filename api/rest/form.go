package rest

import (
	"maps"
	"reflect"
	"slices"

	"unironic/db/model"
)

// Form is a table of fields: how a T looks to clients, and what they may put in it.
type Form[T any] struct {
	Fields []Field[T]
	// Defaults, if set, returns a new item. Otherwise a new item is T's zero value.
	Defaults func() *T
	// ClearsAnyVersion lets a client clear a field that its version does not have.
	ClearsAnyVersion bool
	// Redact, if set, returns a copy of an item that is fit to be shown.
	Redact func(*Request, T) *T
	// Secrets, if set, returns an item's secrets, so that they are also hidden where another field repeats them.
	Secrets func(*T) []string
}

// Field returns nil for a name that the form does not have.
func (f *Form[T]) Field(name string) *Field[T] {
	for i := range f.Fields {
		if f.Fields[i].Name == name {
			return &f.Fields[i]
		}
	}
	return nil
}

func (f *Form[T]) newItem() *T {
	if f.Defaults == nil {
		return new(T)
	}
	return f.Defaults()
}

// namesFor lists the fields that a client of this version may use in some way.
func (f *Form[T]) namesFor(r *Request, used Use) []string {
	var names []string
	for _, field := range f.Fields {
		if r.Version >= field.Since && (field.Set&used != 0 || used == OnSelect && !field.Unlisted) {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return names
}

// Visible picks the named fields and the links, or all fields for nil, as far as the version has them.
func (f *Form[T]) Visible(r *Request, names []string) []*Field[T] {
	fields := make([]*Field[T], 0, len(f.Fields))
	for i := range f.Fields {
		field := &f.Fields[i]
		if r.Version >= field.Since && (names == nil || field.Name == "links" || slices.Contains(names, field.Name)) {
			fields = append(fields, field)
		}
	}
	return fields
}

// Requested checks the fields argument, and returns its names, or nil if there is none.
func (f *Form[T]) Requested(r *Request) ([]string, error) {
	if !r.Args.Has("fields") {
		return nil, nil
	}
	if err := r.RequireVersion(8, "The parameter fields"); err != nil {
		return nil, err
	}
	names := r.Args.Texts("fields")
	for _, name := range names {
		field := f.Field(name)
		if field == nil || field.Unlisted {
			return nil, Invalid("%q is not a field that can be asked for. The choices are %q.", model.Brief(name),
				f.namesFor(r, OnSelect))
		}
		if err := field.checkVersion(r, OnSelect); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// AppendItem encodes some fields of an item, with its secrets masked.
func (f *Form[T]) AppendItem(out []byte, r *Request, item *T, fields []*Field[T]) []byte {
	if f.Redact != nil {
		item = f.Redact(r, *item)
	}
	known := f.secretsOf(r, item)
	out = append(out, '{')
	for i, field := range fields {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, '"'), field.Name...), '"', ':')
		if field.Value.Append != nil && !r.HidesSecrets {
			out = field.Value.Append(out, r, item)
		} else {
			out = AppendJSON(out, field.shown(r, item, known))
		}
	}
	return append(out, '}')
}

// Render shows the named fields of an item, or with no names all of them.
func (f *Form[T]) Render(r *Request, item *T, names ...string) RawJSON {
	const usualFieldSize = 48
	fields := f.Visible(r, names)
	return f.AppendItem(make([]byte, 0, usualFieldSize*len(fields)), r, item, fields)
}

// RenderRequested shows an item as the fields argument asks.
func (f *Form[T]) RenderRequested(r *Request, item *T) (any, error) {
	names, err := f.Requested(r)
	if err != nil {
		return nil, err
	}
	return f.Render(r, item, names...), nil
}

// ReadNew makes a new item from a request's body.
func (f *Form[T]) ReadNew(r *Request, body any) (*T, error) {
	given, ok := body.(model.Object)
	if !ok {
		return nil, Invalid("The request body must be a JSON object.")
	}
	names := slices.Sorted(maps.Keys(given))
	item := f.newItem()
	for _, name := range names {
		field := f.Field(name)
		if field == nil || field.Set&OnCreate == 0 {
			return nil, Invalid("%q cannot be given at creation. The choices are %q.", model.Brief(name),
				f.namesFor(r, OnCreate))
		}
		if given[name] == nil {
			continue
		}
		value, err := field.Value.Shape(name, given[name])
		if err != nil {
			return nil, err
		}
		field.Value.Put(item, value)
	}
	for _, field := range f.Fields {
		if field.Required && given[field.Name] == nil {
			return nil, Invalid("%s is required.", field.Name)
		}
	}
	for _, name := range names {
		field := f.Field(name)
		clears := given[name] == nil || given[name] == "" && field.Value.Get(r, f.newItem()) == ""
		if err := field.checkVersion(r, OnCreate); err != nil && (!clears || !f.ClearsAnyVersion) {
			return nil, err
		}
	}
	return item, nil
}

// ReadPatch checks a request's JSON Patch as far as can be done without the item.
func (f *Form[T]) ReadPatch(r *Request) (Patch, error) {
	operations, err := parsePatch(r.Body, r.Version >= 98)
	if err != nil {
		return nil, err
	}
	for _, operation := range operations {
		if field := f.Field(operation.Path[0]); field == nil || field.Set&OnPatch == 0 {
			return nil, Invalid("%q cannot be patched. The choices are %q.", model.Brief(operation.Path[0]),
				f.namesFor(r, OnPatch))
		}
	}
	for _, operation := range operations {
		err := f.Field(operation.Path[0]).checkVersion(r, OnPatch)
		if err != nil && (operation.Op != "remove" || !f.ClearsAnyVersion) {
			return nil, err
		}
	}
	return operations, nil
}

// Changes holds the names of the fields whose values a patch changed.
type Changes = map[string]bool

// Apply patches an item. It replaces maps and lists, so a shallow copy of the item stays as it was.
func (f *Form[T]) Apply(r *Request, item *T, operations Patch) (Changes, error) {
	before := model.Object{}
	for _, operation := range operations {
		if _, seen := before[operation.Path[0]]; !seen {
			before[operation.Path[0]] = f.Field(operation.Path[0]).Value.Get(r, item)
		}
	}
	after, err := operations.appliedTo(before)
	if err != nil {
		return nil, err
	}
	if err := f.checkGrowth(r, item, before, after); err != nil {
		return nil, err
	}
	changed := Changes{}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		field, value := f.Field(name), after[name]
		switch {
		case value != nil:
			if value, err = r.withSecretsRestored(name, value, before[name]); err != nil {
				return nil, err
			}
			if value, err = field.Value.Shape(name, value); err != nil {
				return nil, err
			}
		case field.Required || field.NotNull:
			return nil, Invalid("%s is mandatory and cannot be removed.", name)
		default:
			value = field.Value.Get(r, f.newItem())
		}
		if !reflect.DeepEqual(value, before[name]) {
			field.Value.Put(item, value)
			changed[name] = true
		}
	}
	return changed, nil
}

// checkGrowth keeps repeated patches from making an item that no request could decode within the memory budget.
// One that is already that large may still be changed, if it does not grow.
func (f *Form[T]) checkGrowth(r *Request, item *T, before, after model.Object) error {
	var was, will, others model.Extent
	was.Add(before)
	will.Add(after)
	if will.Structure() <= was.Structure() {
		return nil
	}
	for _, field := range f.Fields {
		if _, patched := before[field.Name]; !patched && field.Set&OnPatch != 0 {
			others.Add(field.Value.Get(r, item))
		}
	}
	if will.Structure()+others.Structure() > maxStoredStructure {
		return Invalid("The patch would leave the item with %d JSON values, %d of them objects, "+
			"which take more than %d MiB of memory.",
			will.Values+others.Values, will.Objects+others.Objects, maxStoredStructure/MiB)
	}
	return nil
}
