package activity

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestASchemaOfAnyDraftIsCheckedAndEveryMismatchIsNamed(t *testing.T) {
	for _, draft := range []string{
		"http://json-schema.org/draft-04/schema#", "http://json-schema.org/draft-06/schema#", "http://json-schema.org/draft-07/schema#",
		"https://json-schema.org/draft/2019-09/schema", "https://json-schema.org/draft/2020-12/schema",
	} {
		schema := func(keywords string) json.RawMessage {
			return json.RawMessage(`{"$schema": "` + draft + `", ` + keywords + `}`)
		}
		if err := CheckSchema(schema(`"type": "text"`)); err == nil {
			t.Errorf("%s: an unknown type was accepted", draft)
		}
		prices := schema(`"items": {"type": "number", "multipleOf": 0.01}`)
		if err := Conform(prices, json.RawMessage(`[0.07, 19.99]`)); err != nil {
			t.Errorf("%s: a good value %v", draft, err)
		}
		err := Conform(prices, json.RawMessage(`[null, 1, "2"]`))
		if err == nil || !strings.Contains(err.Error(), "at '/0': got null, want number") || !strings.Contains(err.Error(), "at '/2'") {
			t.Errorf("%s: a bad value gave %v", draft, err)
		}
	}
}
