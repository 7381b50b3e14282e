package secrets

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"troupe/internal/home"
)

// In these lists ~ is the user's home, and $NAME a variable, without which the entry does not count. An XDG variable
// gives both its value and its default. Where a directory also has programs or instructions, only its logins are named.

// gitLogins are what git's credential helpers read.
var gitLogins = []string{
	"~/.git-credentials", "$XDG_CONFIG_HOME/git/credentials", "~/.gcm",
	"$XDG_CONFIG_HOME/gh", "$GH_CONFIG_DIR", "$XDG_CONFIG_HOME/glab-cli", "$GLAB_CONFIG_DIR", "~/Library/Keychains",
}

var stores = []string{
	// Keys, keyrings and password managers
	"~/.ssh", "~/.gnupg", "$GNUPGHOME", "$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/kwalletd", "$XDG_DATA_HOME/python_keyring", "~/.pki",
	"~/.password-store", "$PASSWORD_STORE_DIR", "$XDG_CONFIG_HOME/op", "$XDG_CONFIG_HOME/1Password", "$XDG_CONFIG_HOME/Bitwarden",
	"$XDG_CONFIG_HOME/Bitwarden CLI", "$XDG_CONFIG_HOME/sops/age", "$SOPS_AGE_KEY_FILE", "~/.vault-token", "$XDG_CONFIG_HOME/hub",
	// Clouds and clusters
	"~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", "~/.s3cfg", "~/.boto",
	"$XDG_CONFIG_HOME/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "~/.azure", "$AZURE_CONFIG_DIR", "~/.oci",
	"~/.aliyun", "~/.kube", "$KUBECONFIG", "~/.docker/config.json", "$DOCKER_CONFIG/config.json", "$REGISTRY_AUTH_FILE",
	"$XDG_CONFIG_HOME/containers/auth.json", "$XDG_RUNTIME_DIR/containers/auth.json", "$XDG_CONFIG_HOME/helm/registry",
	"~/.terraform.d/credentials.tfrc.json", "~/.pulumi/credentials.json", "~/.fly/config.yml", "~/.databrickscfg", "~/.cloudflared",
	"$XDG_CONFIG_HOME/doctl", "$XDG_CONFIG_HOME/hcloud", "$XDG_CONFIG_HOME/rclone", "$XDG_CONFIG_HOME/netlify", "$XDG_CONFIG_HOME/stripe",
	"$XDG_CONFIG_HOME/.wrangler/config", "$XDG_CONFIG_HOME/configstore/firebase-tools.json", "$XDG_DATA_HOME/com.vercel.cli",
	"~/.kaggle", "$XDG_CONFIG_HOME/kaggle", "~/.argocd", "$XDG_CONFIG_HOME/argocd",
	"$XDG_CONFIG_HOME/nats", "$XDG_DATA_HOME/nats", "~/.nkeys", "$NKEYS_PATH", "~/.nsc", "$NSC_HOME", "$NATS_CREDS", "$NATS_NKEY", "$NATS_KEY",
	// Browsers and mail
	"~/.mozilla", "$XDG_CONFIG_HOME/mozilla", "~/.librewolf", "~/.thunderbird", "$XDG_CONFIG_HOME/google-chrome",
	"$XDG_CONFIG_HOME/chromium", "$XDG_CONFIG_HOME/BraveSoftware", "$XDG_CONFIG_HOME/microsoft-edge", "$XDG_CONFIG_HOME/vivaldi",
	"$XDG_CONFIG_HOME/opera", "~/snap/firefox/common/.mozilla", "~/snap/chromium/common/chromium", "~/.var/app/org.mozilla.firefox",
	"~/.var/app/com.google.Chrome", "~/.var/app/org.chromium.Chromium", "~/.var/app/com.brave.Browser", "~/.authinfo",
	// Coding agents
	"~/.claude.json", "~/.claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.claude.json", "$CLAUDE_CONFIG_DIR/.credentials.json",
	"~/.claude.json.backup", "~/.claude/backups", "~/.claude/settings.json", "~/.claude/settings.local.json", "~/.claude/projects",
	"~/.claude/history.jsonl", "$CLAUDE_CONFIG_DIR/.claude.json.backup", "$CLAUDE_CONFIG_DIR/backups", "$CLAUDE_CONFIG_DIR/settings.json",
	"$CLAUDE_CONFIG_DIR/projects", "$CLAUDE_CONFIG_DIR/history.jsonl",
	"~/.codex/config.toml", "~/.codex/sessions", "$CODEX_HOME/config.toml", "$CODEX_HOME/sessions", "~/.cursor/mcp.json",
	"~/.codex/auth.json", "$CODEX_HOME/auth.json", "~/.gemini/oauth_creds.json", "~/.gemini/.env", "~/.qwen/oauth_creds.json",
	"$XDG_CONFIG_HOME/github-copilot", "~/.copilot/config.json", "$XDG_DATA_HOME/opencode/auth.json", "$XDG_CONFIG_HOME/cursor/auth.json",
	"$XDG_CONFIG_HOME/Cursor/User/globalStorage", "$XDG_CONFIG_HOME/Code/User/globalStorage", "~/.aider.conf.yml",
	"~/.pi/agent/auth.json", "~/.omp/agent/agent.db", "~/.omp/agent/agent.db-wal", "~/.omp/agent/.env", "~/.omp/agent/models.yml",
	"$PI_CODING_AGENT_DIR/auth.json", "$PI_CODING_AGENT_DIR/agent.db", "$PI_CODING_AGENT_DIR/agent.db-wal",
	"~/.claude/file-history", "~/.claude/shell-snapshots", "$CLAUDE_CONFIG_DIR/file-history", "$CLAUDE_CONFIG_DIR/shell-snapshots",
	"$XDG_CONFIG_HOME/Claude", "~/.codex/history.jsonl", "$CODEX_HOME/history.jsonl", "~/.gemini/settings.json", "~/.qwen/settings.json",
	"$XDG_CONFIG_HOME/opencode/opencode.json", "$XDG_CONFIG_HOME/opencode/opencode.jsonc", "~/.continue/config.yaml", "~/.continue/config.json",
	// Shells keep the secrets that were typed.
	"~/.bash_history", "~/.zsh_history", "$XDG_DATA_HOME/fish/fish_history", "$HISTFILE", "~/.zhistory", "~/.histfile",
	"~/.zsh_sessions", "~/.bash_sessions", "$ZDOTDIR/.zsh_history", "$ZDOTDIR/.zsh_sessions",
	"~/.psql_history", "~/.mysql_history", "~/.rediscli_history", "~/.python_history", "~/.node_repl_history",
}

// macOSStores are in ~/Library.
var macOSStores = []string{
	"Cookies", "Safari", "Containers/com.apple.Safari", "Thunderbird", "Group Containers/2BUA8C4S2C.com.1password",
	"Application Support/Google/Chrome", "Application Support/Chromium", "Application Support/Firefox", "Application Support/Arc",
	"Application Support/BraveSoftware", "Application Support/Microsoft Edge", "Application Support/Vivaldi",
	"Application Support/com.operasoftware.Opera", "Application Support/Bitwarden", "Application Support/Bitwarden CLI",
	"Application Support/Claude", "Application Support/Cursor/User/globalStorage", "Application Support/Code/User/globalStorage",
	"Application Support/sops/age", "Application Support/doctl", "Application Support/com.vercel.cli",
	"Preferences/.wrangler/config", "Preferences/netlify", "Preferences/helm/registry",
}

// shellFiles stay readable, and their secrets are masked. A directory stands for the files at its top.
var shellFiles = []string{
	"~/.profile", "~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.bash_aliases", "~/.zshrc", "~/.zshenv", "~/.zprofile", "~/.zlogin",
	"~/.zshrc.local", "$ZDOTDIR/.zshrc", "$ZDOTDIR/.zshenv", "$ZDOTDIR/.zprofile", "$XDG_CONFIG_HOME/fish/config.fish",
	"$XDG_CONFIG_HOME/fish/conf.d", "$XDG_CONFIG_HOME/fish/fish_variables", "$XDG_CONFIG_HOME/zsh", "$ZDOTDIR",
	"~/.secrets", "~/.exports", "~/.bashrc.local", "~/.bashrc.d", "~/.zshrc.d", "~/.oh-my-zsh/custom",
}

var netrcFiles = []string{"~/.netrc", "$NETRC"}

// usedByBuilds stay readable, and their secrets are masked.
var usedByBuilds = []string{
	"~/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig", "~/.yarnrc", "~/.yarnrc.yml", "~/.bunfig.toml", "$XDG_CONFIG_HOME/pnpm/rc",
	"~/.pypirc", "~/.pip/pip.conf", "$XDG_CONFIG_HOME/pip/pip.conf", "$PIP_CONFIG_FILE", "/etc/pip.conf", "$XDG_CONFIG_HOME/uv/uv.toml",
	"$UV_CONFIG_FILE", "$XDG_DATA_HOME/uv/credentials/credentials.toml", "$XDG_CONFIG_HOME/pypoetry/auth.toml", "~/.condarc",
	"~/Library/Application Support/pip/pip.conf", "~/Library/Application Support/pypoetry/auth.toml",
	"~/.cargo/credentials.toml", "~/.cargo/credentials", "~/.cargo/config.toml",
	"$CARGO_HOME/credentials.toml", "$CARGO_HOME/credentials", "$CARGO_HOME/config.toml",
	"~/.m2/settings.xml", "~/.gradle/gradle.properties", "$GRADLE_USER_HOME/gradle.properties", "~/.sbt/.credentials",
	"~/.gem/credentials", "~/.bundle/config", "~/.composer/auth.json", "$XDG_CONFIG_HOME/composer/auth.json", "~/.nuget/NuGet/NuGet.Config",
	"$XDG_CONFIG_HOME/go/env", "~/.cache/huggingface/token", "$HF_HOME/token", "~/.pgpass", "$PGPASSFILE", "~/.my.cnf",
	"~/.pg_service.conf", "$PGSERVICEFILE", "~/.dbt/profiles.yml", "~/.terraformrc", "$TF_CLI_CONFIG_FILE", "~/.sentryclirc",
	"~/.gitconfig", "$XDG_CONFIG_HOME/git/config",
}

var xdgDefaults = map[string]string{"XDG_CONFIG_HOME": ".config", "XDG_DATA_HOME": ".local/share", "XDG_CACHE_HOME": ".cache"}

// Stores are where the user of an environment may keep credentials, GitLogins included. They need not exist.
func Stores(env map[string]string) []string {
	all := slices.Concat(stores, gitLogins)
	if runtime.GOOS == "darwin" {
		for _, name := range macOSStores {
			all = append(all, "~/Library/"+name)
		}
	}
	return expand(env, all...)
}

// GitLogins are the stores that git's credential helpers read.
func GitLogins(env map[string]string) []string { return expand(env, gitLogins...) }

// AgentSocket is the SSH agent's, if there is one.
func AgentSocket(env map[string]string) []string { return expand(env, "$SSH_AUTH_SOCK") }

// HelperSockets are where git's cache of credentials may listen.
func HelperSockets(env map[string]string) []string {
	return expand(env, "~/.git-credential-cache/socket", "$XDG_CACHE_HOME/git/credential/socket")
}

// Netrc are the files with logins that pip and Go need, and that git would use too.
func Netrc(env map[string]string) []string { return expand(env, netrcFiles...) }

// DSHHomes are where the user's own DSH may keep its keys and sessions.
func DSHHomes(env map[string]string) []string { return expand(env, "~/.dsh", "$DSH_HOME") }

func buildSettings(env map[string]string) []string {
	return append(expand(env, usedByBuilds...), Netrc(env)...)
}

// expand leaves out what a variable may name and no store is, such as /dev/null or the whole home.
func expand(env map[string]string, entries ...string) (paths []string) {
	own, _ := os.UserHomeDir() // without one, only variables count
	user := filepath.Clean(cmp.Or(env["HOME"], own))
	for _, entry := range entries {
		first, rest, _ := strings.Cut(entry, "/")
		bases := []string{"/"}
		if first == "~" {
			bases = []string{user}
		} else if name, ok := strings.CutPrefix(first, "$"); ok {
			if bases = filepath.SplitList(env[name]); xdgDefaults[name] != "" {
				bases = append(bases, filepath.Join(user, xdgDefaults[name]))
			}
		}
		for _, base := range bases {
			if below, ok := strings.CutPrefix(base, "~/"); ok {
				base = filepath.Join(user, below)
			}
			path := filepath.Join(base, rest)
			if filepath.IsAbs(base) && !home.Contains(path, user) && !home.Contains("/dev", path) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
