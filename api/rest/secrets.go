package rest

import (
	"net/http"
	"slices"
	"strings"

	"unironic/db/model"
	"unironic/internal/access"
	"unironic/internal/redact"
)

// An answer has one of two views. A user who may write sees what Ironic shows, because programs compare that with what
// they wrote. Every other caller sees no secret at all: see Request.HidesSecrets.

// KnowSecrets names secrets that the answer must not repeat, such as those of the node in the path. They are asked
// for only if they are needed, or if the function might keep a large item in memory.
func (r *Request) KnowSecrets(secrets func() []string) {
	if r.secrets = append(r.secrets, secrets); r.work.Size() > 0 {
		r.knownSecrets()
	}
}

func (r *Request) knownSecrets() []string {
	for _, secrets := range r.secrets {
		r.known = append(r.known, secrets()...)
	}
	r.secrets = nil
	return slices.Clip(r.known)
}

// Redact returns a JSON value as the caller may see it. A handler needs it only for what it encodes or cuts itself.
func (r *Request) Redact(value any) any {
	if !r.HidesSecrets {
		return value
	}
	return redact.Value(value, r.knownSecrets()...)
}

// redactBody is applied to every handler's answer. What is already encoded has been through a Form, or through Redact.
func (r *Request) redactBody(body any) (any, error) {
	switch body.(type) {
	case nil, RawJSON, File, Compressed, streamed, http.Handler:
		return body, nil
	}
	if !r.HidesSecrets {
		return body, nil
	}
	// Only decoding reaches the texts inside structs and typed lists.
	var decoded any
	if err := model.Decode(AppendJSON(nil, body), &decoded); err != nil {
		return nil, err
	}
	return r.Redact(decoded), nil
}

// secretsOf returns what AppendItem must know of an item.
func (f *Form[T]) secretsOf(r *Request, item *T) []string {
	switch {
	case !r.HidesSecrets:
		return nil
	case f.Secrets != nil:
		return f.Secrets(item)
	default:
		return r.knownSecrets()
	}
}

// shown returns a field's value as the caller may see it.
func (f *Field[T]) shown(r *Request, item *T, known []string) any {
	value := f.Value.Get(r, item)
	if f.Secret && len(value.(model.Object)) > 0 {
		value = redact.AsIronic(value.(model.Object))
	}
	// Clients find items by these, even if someone has chosen one as a password.
	if !r.HidesSecrets || model.IsEmpty(value) || f.Name == "name" || strings.HasSuffix(f.Name, "uuid") {
		return value
	}
	return redact.Value(value, known...)
}

// withSecretsRestored keeps a client that writes back what it read from replacing a secret with its mask.
func (r *Request) withSecretsRestored(name string, given, stored any) (any, error) {
	if !redact.HoldsMask(given) {
		return given, nil
	}
	restore := redact.RestoreUnedited
	if r.Rights.MayEverywhere(access.Reach) {
		restore = redact.Restore
	}
	restored, ok := restore(given, stored, r.knownSecrets()...)
	if !ok {
		return nil, Invalid("%s holds %s in place of a secret, and it is not clear which stored secret that stands "+
			"for. Give the secret itself, or patch only the part that changes.", name, redact.Mask)
	}
	return restored, nil
}
