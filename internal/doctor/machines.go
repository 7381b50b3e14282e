package doctor

import (
	"context"
	"fmt"
	"sync"

	"troupe/internal/cluster"
	"troupe/internal/machines"
)

// checkMachines reports nothing for a user who has only this machine.
func (c *checker) checkMachines(ctx context.Context) {
	if url := c.user.Config.Cluster; url != "" {
		c.report(ctx, "cluster", url+" takes your credentials; `troupe machine list` shows its nodes", c.tryCluster(ctx))
		return
	}
	records, err := machines.Records(c.user.Home)
	if err != nil {
		c.report(ctx, "machines", "", err)
	}
	failures := make([]error, len(records))
	var trying sync.WaitGroup
	for i, r := range records {
		trying.Go(func() { failures[i] = machines.Reach(ctx, r, c.user.Env) })
	}
	trying.Wait()
	for i, r := range records {
		if failures[i] == nil || ctx.Err() != nil {
			c.report(ctx, "machine", fmt.Sprintf("ssh reaches %s (%s) without a prompt", r.Name, r.Host), nil)
		} else { // a spare machine may well be switched off
			c.Report(Finding{Noted, "machine", fmt.Sprintf("%s (%s) gets no runs until ssh reaches it without a prompt: %v", r.Name, r.Host, failures[i])})
		}
	}
}

func (c *checker) tryCluster(ctx context.Context) error {
	login, err := machines.ClusterLogin(c.user.Home, c.user.Config.Cluster, c.user.Config.ClusterCredentials)
	if err != nil {
		return err
	}
	conn, err := cluster.Connect(ctx, login)
	if err == nil {
		conn.Close()
	}
	return err
}
