package worker

// BuildCache is the directory to which the place's tools are sent, or empty if they keep to the user's own.
func (p Place) BuildCache() string {
	dir, err := p.buildCache()
	if err != nil || !p.Config.Sandbox {
		return ""
	}
	return dir
}
