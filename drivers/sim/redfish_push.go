package sim

import (
	"cmp"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
)

const (
	pushPath       = updateServicePath + "/update-multipart"
	parametersPart = "UpdateParameters"
	filePart       = "UpdateFile"
)

// push is a multipart firmware upload, read to its end.
type push struct {
	parameters object
	image      firmwareImage
	refusal    reply // zero if the upload is well formed
}

func readPush(r *http.Request) *push {
	p := &push{}
	mediaType, options, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch {
	case r.ContentLength < 0:
		p.refusal = redfishError(http.StatusLengthRequired, "Base.1.12.HeaderMissing",
			"Header 'Content-Length' is missing.")
	case mediaType != "multipart/form-data":
		p.refusal = redfishError(http.StatusUnsupportedMediaType, "Base.1.12.HeaderInvalid",
			"Header 'Content-Type' is invalid.")
	default:
		p.refusal = p.readParts(multipart.NewReader(r.Body, options["boundary"]))
	}
	_, _ = io.Copy(io.Discard, r.Body) // a client that is still sending would miss the answer
	return p
}

// readParts wants the parameters, then the file, and nothing else. It returns the zero reply if it got them.
func (p *push) readParts(parts *multipart.Reader) reply {
	part, err := parts.NextPart()
	if err != nil || !isPart(part, parametersPart, "application/json") {
		return badRequest("MissingOrMalformedPart", "The first part must be %s, as application/json.", parametersPart)
	}
	if p.parameters = decodeObject(io.LimitReader(part, maxRedfishBody)); p.parameters == nil {
		return badRequest("MalformedJSON", "The part %s is not a JSON object.", parametersPart)
	}
	part, err = parts.NextPart()
	if err != nil || !isPart(part, filePart, "application/octet-stream") || part.FileName() == "" {
		return badRequest("MissingOrMalformedPart",
			"The second part must be %s, as application/octet-stream and with a file name.", filePart)
	}
	p.image.fileName = part.FileName()
	if err := p.image.read(part); err != nil {
		return badRequest("MissingOrMalformedPart", "The part %s is cut short.", filePart)
	}
	if _, err := parts.NextPart(); !errors.Is(err, io.EOF) {
		return badRequest("MissingOrMalformedPart", "The request must end after the part %s.", filePart)
	}
	return reply{}
}

func isPart(part *multipart.Part, name, contentType string) bool {
	mediaType, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type"))
	return part.FormName() == name && mediaType == contentType
}

// pushUpdate needs m.mu held.
func (m *Machine) pushUpdate(p *push) reply {
	applyTime := cmp.Or(field[string](p.parameters, operationTimeField), applyAtOnce)
	targets, hasTargets := p.parameters["Targets"]
	_, isList := targets.([]any)
	target, unknownTarget := m.updateTarget(p.parameters)
	switch unknown := unknownKey(p.parameters, "Targets", "ForceUpdate", operationTimeField); {
	case p.refusal.status != 0:
		return p.refusal
	case unknown != "":
		return propertyUnknown(unknown)
	case hasTargets && !isList:
		return wrongFormat("Targets")
	case unknownTarget != "":
		return valueNotInList(unknownTarget, "Targets")
	case applyTime != applyAtOnce:
		return valueNotInList(applyTime, operationTimeField)
	}
	return m.acceptUpdate(target, func() (firmwareImage, error) { return p.image, nil })
}
