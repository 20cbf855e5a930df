# A Job for a namespace that enforces the `restricted` Pod Security Standard. Push the image of the Dockerfile
# beside this file, and put its name here.
apiVersion: batch/v1
kind: Job
metadata:
  name: ukrun-example
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/arch: amd64
      securityContext:
        runAsNonRoot: true
        runAsUser: 10000
        runAsGroup: 10000
        fsGroup: 10000
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: run
          image: registry.example.org/ukrun:0.1.0
          command: [ukrun, --isolated, --timeout=60s, --memory=256M, --disk=100M, python3, -c, "print(6 * 7)"]
          env:
            # ukrun must own its state directory, and the volume's top is root's.
            - name: UKRUN_STATE_DIR
              value: /state/ukrun
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 512Mi
          volumeMounts:
            - name: state
              mountPath: /state
      volumes:
        - name: state
          emptyDir:
            sizeLimit: 1Gi
