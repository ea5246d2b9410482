"""The service that holds pull requests and the results of CI: GitHub, Gitea or Forgejo."""
