package lookup

import (
	"testing"

	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/spec"
)

func TestTheModelOfAnAgentTypeIsForeseen(t *testing.T) {
	settings := config.Defaults("")
	settings.Providers = map[string]config.Provider{"work": {API: "openai-chat", BaseURL: "https://work.test/v1"}}
	settings.Models = map[string]string{"fast": "work/small"}
	for frontMatter, foreseen := range map[string]bool{
		"model: work/small\n":   true,
		"model: fast\n":         true,
		"model:  fast # hm\r\n": true,
		"model: \"fast\"\n":     true,
		"model: faster\n":       false,
	} {
		var m manifest.Manifest
		m.Definition.Data = []byte(`await agent("Sort these.", { agentType: "triage" })`)
		m.Found.Files = map[string]manifest.File{
			manifest.FileName(spec.ScopeProject, ".claude/agents/triage.md"): {Data: []byte("---\n" + frontMatter + "---\nSort.")},
		}
		if found := settings.Mentioned(UsedBy(&m).Text()); (len(found) == 1) != foreseen {
			t.Errorf("%q gives the models %v", frontMatter, found)
		}
	}
}
