package cli

import (
	"strings"

	"troupe/internal/api"

	"github.com/spf13/cobra"
)

func newModelsCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "models",
		Short:   "List the models that workers can use, and their efforts",
		Example: "  troupe models",
		Args:    cobra.NoArgs,
	}
	a.jsonFlag(cmd, "the models")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		catalog, err := call(cmd.Context(), a, api.Models, api.None{})
		if err != nil {
			return err
		}
		if a.json {
			a.printJSON(catalog)
			return nil
		}
		if a.stdoutTTY {
			a.printTable(modelTable(catalog))
		} else {
			a.printModelLines(catalog)
		}
		if catalog.Default.Name != "" {
			a.print("default: " + catalog.Default.String())
		}
		return nil
	}
	return cmd
}

func modelTable(catalog api.Catalog) table {
	t := table{{"MODEL", "EFFORTS"}}
	for _, m := range catalog.Models {
		t.add(m.Provider+"/"+m.Name, strings.Join(m.Efforts, " "))
	}
	return t
}

func (a *app) printModelLines(catalog api.Catalog) {
	for _, m := range catalog.Models {
		line := m.Provider + "/" + m.Name
		if len(m.Efforts) > 0 {
			line += " efforts=" + strings.Join(m.Efforts, ",")
		}
		a.print(line)
	}
}
