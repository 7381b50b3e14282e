# Newer headless profiles tie the policy to the command line, and leave stored keys out.
- id: sandbox-policy
  inject: [headlessStartup]
- id: credentials
  disabled: true
- insert:
    - id: newer-dsh
      name: newer-dsh
