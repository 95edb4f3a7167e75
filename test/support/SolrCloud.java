import java.nio.file.Path;
import org.apache.solr.cloud.MiniSolrCloudCluster;
import org.apache.solr.embedded.JettyConfig;

/** Runs two Solr nodes and a ZooKeeper in the folder given, prints a node's URL, and ends when its input does. */
public class SolrCloud {
  public static void main(String[] arguments) throws Exception {
    var cloud = new MiniSolrCloudCluster(2, Path.of(arguments[0]), JettyConfig.builder().build());
    System.out.println("ready at " + cloud.getJettySolrRunner(0).getBaseUrl());
    System.in.readAllBytes();
    Runtime.getRuntime().halt(0);
  }
}
