package dsh

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

const (
	// PatchFile holds the user's changes to DSH, in its home and in each profile.
	PatchFile    = "cordis.patch.yml"
	providersRow = "llm-pi-ai"
)

var (
	// interactiveProfiles are those with a settings page, where users choose their models.
	interactiveProfiles = []string{"web", "desktop"}
	// modelRows are what that page writes, besides providersRow.
	modelRows = []string{"llm-deepseek", "llm-deepseek-account", "agent-default-model"}
	// credentialRows serve stored keys and sign-ins. Newer DSH turns them off in its headless profile.
	credentialRows = []string{"credentials", "authorization", "deepseek-account"}
)

// providerRows give workers what the user has set up in other profiles, since newer DSH keeps settings
// for each. Whatever the user has set for the headless profile itself wins.
func providerRows(launch Launch) []row {
	own, ok := readPatches(launch.headlessPatches()...)
	if !ok {
		return nil // DSH says what is wrong with it
	}
	var rows []row
	for _, id := range credentialRows {
		if own[id].Disabled == nil {
			rows = append(rows, row{ID: id, Disabled: false})
		}
	}
	names := slices.Clone(interactiveProfiles)
	others, _ := fs.ReadDir(os.DirFS(launch.Home), "profiles") // a new home has none
	for _, entry := range others {
		if name := entry.Name(); name != "headless" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	providers := map[string]any{}
	for _, name := range names {
		theirs, _ := readPatches(launch.profilePatch(name)) // one broken profile must not stop workers
		for _, id := range modelRows {
			if own[id].Config == nil && theirs[id].Config != nil && slices.Contains(interactiveProfiles, name) {
				own[id] = row{ID: id, Config: theirs[id].Config}
				rows = append(rows, own[id])
			}
		}
		providers = overlaid(providersOf(theirs), providers)
	}
	if all := overlaid(providers, providersOf(own)); len(all) > len(providersOf(own)) {
		rows = append(rows, row{ID: providersRow, Config: overlaid(own[providersRow].Config, map[string]any{"providers": all})})
	}
	return rows
}

func (l Launch) profilePatch(name string) string {
	return filepath.Join(l.Home, "profiles", name, PatchFile)
}

// headlessPatches are the user's patch files that DSH applies to a host, in its order.
func (l Launch) headlessPatches() []string {
	return slices.Concat([]string{l.profilePatch("headless"), filepath.Join(l.Home, PatchFile)}, filepath.SplitList(l.Env[PatchVariable]))
}

func providersOf(rows map[string]row) map[string]any {
	providers, _ := rows[providersRow].Config["providers"].(map[string]any)
	return providers
}

func overlaid(under, over map[string]any) map[string]any {
	both := map[string]any{}
	maps.Copy(both, under)
	maps.Copy(both, over)
	return both
}

// readPatches folds patch files as DSH does: the last to set a row's field replaces it whole. Any may be missing.
func readPatches(paths ...string) (_ map[string]row, ok bool) {
	rows := map[string]row{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		patches, err := parsePatch(text)
		if err != nil {
			return nil, false
		}
		for _, patch := range patches {
			r := rows[patch.ID]
			if config, ok := patch.Config.(map[string]any); ok {
				r.Config = config
			}
			if patch.Disabled != nil {
				r.Disabled = patch.Disabled
			}
			rows[patch.ID] = r
		}
	}
	return rows, true
}

// patch is what matters here of a row in a user's file. A config need not be a mapping.
type patch struct {
	ID       string `yaml:"id"`
	Disabled any    `yaml:"disabled"`
	Config   any    `yaml:"config"`
}

func parsePatch(text []byte) (rows []patch, _ error) {
	file, err := parser.ParseBytes(bytes.TrimPrefix(text, []byte("\uFEFF")), 0)
	if err != nil || len(file.Docs) == 0 || file.Docs[0].Body == nil {
		return nil, err
	}
	body := file.Docs[0].Body
	for _, node := range ast.Filter(ast.TagType, body) {
		if tag := node.(*ast.TagNode); tag.Start.Value == "!!js" {
			if err := spellOut(tag); err != nil {
				return nil, err
			}
		}
	}
	err = yaml.NodeToValue(body, &rows)
	return rows, err
}

// spellOut turns `!!js expr` into the mapping that DSH makes of it, which survives being written as JSON.
func spellOut(tag *ast.TagNode) (err error) {
	var expression string
	if err := yaml.NodeToValue(tag.Value, &expression); err != nil {
		return err
	}
	tag.Start.Value = "!!map"
	tag.Value, err = yaml.ValueToNode(map[string]string{"__jsExpr": expression})
	return err
}
