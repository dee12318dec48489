package sim

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
)

var noContent = reply{status: http.StatusNoContent}

// redfishError builds DMTF's error body. As on most BMCs, the cause is only in the extended info.
func redfishError(status int, messageID, message string, arguments ...string) reply {
	return reply{status: status, body: object{"error": object{
		"code":    "Base.1.12.GeneralError",
		"message": "A general error has occurred. See ExtendedInfo for more information.",
		"@Message.ExtendedInfo": []object{{
			"@odata.type": "#Message.v1_1_1.Message",
			"MessageId":   messageID,
			"Message":     message,
			"MessageArgs": append([]string{}, arguments...),
			"Severity":    "Critical",
		}},
	}}}
}

// badRequest refuses with a message of the Base registry, whose arguments fill the format.
func badRequest(name, format string, arguments ...string) reply {
	values := make([]any, len(arguments))
	for i, argument := range arguments {
		values[i] = argument
	}
	return redfishError(http.StatusBadRequest, "Base.1.12."+name, fmt.Sprintf(format, values...), arguments...)
}

func unauthorized() reply {
	refusal := redfishError(http.StatusUnauthorized, "Base.1.12.NoValidSession",
		"The credentials or the session are not valid.")
	refusal.header = map[string]string{"WWW-Authenticate": `Basic realm="Redfish"`}
	return refusal
}

func notFound(path string) reply {
	return redfishError(http.StatusNotFound, "Base.1.12.ResourceMissingAtURI",
		"The resource at the URI "+path+" was not found.", path)
}

func notAllowed() reply {
	return redfishError(http.StatusMethodNotAllowed, "Base.1.12.OperationNotAllowed",
		"The HTTP method is not allowed on this resource.")
}

func preconditionFailed() reply {
	return redfishError(http.StatusPreconditionFailed, "Base.1.12.PreconditionFailed",
		"The ETag supplied did not match the ETag required to change this resource.")
}

func propertyUnknown(name string) reply {
	return badRequest("PropertyUnknown", "The property %s is not in the list of valid properties for the resource.",
		name)
}

func propertyMissing(name string) reply {
	return badRequest("PropertyMissing", "The property %s is a required property and must be included in the request.",
		name)
}

func valueNotInList(value, name string) reply {
	return badRequest("PropertyValueNotInList",
		"The value %s for the property %s is not in the list of acceptable values.", value, name)
}

func parameterMissing(action, name string) reply {
	return badRequest("ActionParameterMissing",
		"The action %s requires the parameter %s to be present in the request body.", action, name)
}

func parameterNotInList(action, name, value string) reply {
	return badRequest("ActionParameterValueNotInList",
		"The value %s for the parameter %s in the action %s is not in the list of acceptable values.",
		value, name, action)
}

func notWritable(name string) reply {
	return badRequest("PropertyNotWritable",
		"The property %s is a read only property and cannot be assigned a value.", name)
}

func wrongFormat(name string) reply {
	return badRequest("PropertyValueFormatError",
		"The value for the property %s is of a different format than the property can accept.", name)
}

// unknownKey returns the first key of o that is not among the known ones, or "".
func unknownKey(o object, known ...string) string {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(known, key) {
			return key
		}
	}
	return ""
}
